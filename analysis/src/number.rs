//! How numbers are spelt in JSON and in exports.

use benchproof_rules::records::{Measure, Row};
use benchproof_rules::{Fraction, Tally};
use serde::{Serialize, Serializer};

/// An exact number. It is written as a decimal string, of at most six places.
#[derive(Clone, Debug, PartialEq)]
pub struct Decimal(pub Fraction);

impl Serialize for Decimal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0.decimal())
    }
}

/// An estimate. It is written to six places, like the decimals beside it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Float(pub f64);

impl Float {
    pub(crate) fn rounded(self) -> f64 {
        // Adding zero turns -0 into 0.
        (self.0 * 1e6).round() / 1e6 + 0.0
    }
}

impl Serialize for Float {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.rounded())
    }
}

/// A score, written as one field that is named after its measure.
#[derive(Clone, Debug)]
pub struct Score<T> {
    pub measure: Measure,
    pub value: T,
}

impl<T: Serialize> Serialize for Score<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let name = match self.measure {
            Measure::Iq => "iq",
            Measure::PassRate => "pass_rate",
        };
        serializer.collect_map([(name, &self.value)])
    }
}

/// What a row's mean reward is multiplied by.
pub fn unit(tally: &Tally<'_>, row: &Row) -> Fraction {
    match row.measure {
        Measure::Iq => tally.policy.scale.clone(),
        Measure::PassRate => Fraction::one(),
    }
}
