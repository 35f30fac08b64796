//! One value of an exported table.

use benchproof_formats::reported::FORMULA_STARTS;
use benchproof_rules::Fraction;
use serde::Serialize;
use serde_json::Number;

use crate::number::Float;

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Field {
    Empty,
    Bool(bool),
    Number(Number),
    Text(String),
    List(Vec<String>),
}

pub(super) fn text(text: impl ToString) -> Field {
    Field::Text(text.to_string())
}

pub(super) fn list(items: impl IntoIterator<Item = impl ToString>) -> Field {
    Field::List(items.into_iter().map(|item| item.to_string()).collect())
}

pub(super) fn integer(number: impl Into<Number>) -> Field {
    Field::Number(number.into())
}

pub(super) fn decimal(number: &Fraction) -> Field {
    Field::Text(number.decimal())
}

pub(super) fn float(number: f64) -> Field {
    maybe(Number::from_f64(Float(number).rounded()), Field::Number)
}

pub(super) fn maybe<T>(value: Option<T>, field: impl FnOnce(T) -> Field) -> Field {
    value.map_or(Field::Empty, field)
}

impl Field {
    /// Numbers are spelt as in JSON.
    pub(super) fn into_csv(self) -> String {
        match self {
            Self::Empty => String::new(),
            Self::Bool(value) => value.to_string(),
            Self::Number(number) => number.to_string(),
            Self::Text(text) => inert(text),
            Self::List(items) => inert(items.join(", ")),
        }
    }
}

/// Text that a spreadsheet would run as a formula gets an apostrophe in front.
fn inert(text: String) -> String {
    if text.trim_start_matches(['\'', ' ']).starts_with(FORMULA_STARTS) {
        format!("'{text}")
    } else {
        text
    }
}

#[cfg(test)]
mod tests {
    use super::{float, integer, list, text};

    #[test]
    fn csv_spells_numbers_as_json_does_and_holds_no_formula() {
        let numbers = [float(2.0), float(-1e-9), float(-1.0 / 3.0), float(f64::NAN), integer(2)];
        assert_eq!(numbers.map(super::Field::into_csv), ["2.0", "0.0", "-0.333333", "", "2"]);
        assert_eq!(text(" =1+1").into_csv(), "' =1+1");
        assert_eq!(list(["-a", "b"]).into_csv(), "'-a, b");
    }
}
