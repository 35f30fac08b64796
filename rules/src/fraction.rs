use std::fmt;
use std::iter::Sum;
use std::num::NonZeroU32;
use std::ops::{Add, Mul};
use std::str::FromStr;

use num_bigint::BigUint;
use num_rational::Ratio;
use num_traits::{One, ToPrimitive, Zero};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const MAX_DIGITS: usize = 10_000;

/// An exact number that is not negative. Nodes spell it in lowest terms: `"3/4"`, or `"2"`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fraction(Ratio<BigUint>);

#[derive(Debug, thiserror::Error)]
#[error("{text:?} is not {expected}")]
pub struct BadNumber {
    text: String,
    expected: &'static str,
}

impl BadNumber {
    fn new(text: &str, expected: &'static str) -> Self {
        Self { text: text.chars().take(40).collect(), expected }
    }
}

impl Fraction {
    pub fn zero() -> Self {
        Self(Ratio::zero())
    }

    pub fn one() -> Self {
        Self(Ratio::one())
    }

    /// `None` if `denominator` is 0.
    pub fn new(numerator: u64, denominator: u64) -> Option<Self> {
        Self::from(numerator).checked_div(&denominator.into())
    }

    /// The exact value of a decimal such as `0.25`, `1` or `2.5e-3`.
    pub fn from_decimal(text: &str) -> Result<Self, BadNumber> {
        let bad = || BadNumber::new(text, "a decimal number of 0 or more");
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, places) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let numerator = digits(&format!("{whole}{places}")).ok_or_else(bad)?;
        let exponent: i16 =
            exponent.parse().ok().filter(|e| (-400..=400).contains(e)).ok_or_else(bad)?;
        let shift = i32::from(exponent) - places.len() as i32;
        Ok(Self(Ratio::from(numerator) * Ratio::from(BigUint::from(10_u8)).pow(shift)))
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_zero()
    }

    pub fn is_one(&self) -> bool {
        self.0.is_one()
    }

    /// From 0 to 1, with a denominator small enough that sums of rewards stay cheap.
    pub fn is_reward(&self) -> bool {
        self.0.numer() <= self.0.denom() && self.0.denom().bits() <= 128
    }

    /// `None` if `divisor` is 0.
    pub fn checked_div(&self, divisor: &Self) -> Option<Self> {
        (!divisor.is_zero()).then(|| Self(&self.0 / &divisor.0))
    }

    /// The `degree`th root, rounded down to `places` decimal places, in whole-number arithmetic.
    pub fn root(&self, degree: NonZeroU32, places: u32) -> Self {
        let unit = BigUint::from(10_u8).pow(places);
        let scaled = self.0.numer() * unit.pow(degree.get()) / self.0.denom();
        Self(Ratio::new(scaled.nth_root(degree.get()), unit))
    }

    /// A reward at the nearest hundredth, with a half rounded up. Only 1 gives 1.
    pub(crate) fn to_hundredths(&self) -> Self {
        let nearest = (self.0.numer() * 200_u8 + self.0.denom()) / (self.0.denom() * 2_u8);
        let most = BigUint::from(if self.is_one() { 100_u8 } else { 99 });
        Self(Ratio::new(nearest.min(most), 100_u8.into()))
    }

    /// For display only: never store or compare the result.
    pub fn to_f64(&self) -> f64 {
        if let (Some(above), Some(below)) = (self.0.numer().to_u64(), self.0.denom().to_u64()) {
            return above as f64 / below as f64;
        }
        let scaled = (self.0.numer() << 128_u32) / self.0.denom();
        scaled.to_f64().unwrap_or(f64::INFINITY) / 2_f64.powi(128)
    }

    /// As commands print it: six places, unless whole.
    pub fn decimal(&self) -> String {
        if self.0.is_integer() { self.to_string() } else { self.rounded(6) }
    }

    /// With `places` digits after the point (at least one), rounded half to even.
    pub fn rounded(&self, places: u32) -> String {
        let unit = BigUint::from(10_u8).pow(places);
        let scaled = self.0.numer() * &unit;
        let (mut units, rest) = (&scaled / self.0.denom(), &scaled % self.0.denom());
        let twice = rest << 1_u32;
        if &twice > self.0.denom() || (&twice == self.0.denom() && units.bit(0)) {
            units += 1_u8;
        }
        format!("{}.{:0width$}", &units / &unit, &units % &unit, width = places as usize)
    }
}

fn digits(text: &str) -> Option<BigUint> {
    let plain = text.len() <= MAX_DIGITS && text.bytes().all(|byte| byte.is_ascii_digit());
    plain.then(|| text.parse().ok())?
}

impl From<u64> for Fraction {
    fn from(whole: u64) -> Self {
        Self(BigUint::from(whole).into())
    }
}

impl Add for &Fraction {
    type Output = Fraction;

    fn add(self, other: Self) -> Fraction {
        // Most rewards are whole, and reducing is most of the cost.
        if self.0.is_integer() && other.0.is_integer() {
            return Fraction((self.0.numer() + other.0.numer()).into());
        }
        // Only a factor that the denominators share can cancel. A sum of unlike rewards grows
        // long, and this spares it the search for a divisor of two long numbers.
        let shared = gcd(self.0.denom(), other.0.denom());
        let own = self.0.denom() / &shared;
        let above = self.0.numer() * (other.0.denom() / &shared) + other.0.numer() * &own;
        let cancels = gcd(&above, &shared);
        Fraction(Ratio::new_raw(above / &cancels, own * (other.0.denom() / &cancels)))
    }
}

/// Euclid's, whose first step makes both numbers as short as the shorter. `b` is not 0.
fn gcd(a: &BigUint, b: &BigUint) -> BigUint {
    let (mut a, mut b) = (b.clone(), a % b);
    while !b.is_zero() {
        a %= &b;
        std::mem::swap(&mut a, &mut b);
    }
    a
}

impl Mul for &Fraction {
    type Output = Fraction;

    fn mul(self, other: Self) -> Fraction {
        Fraction(&self.0 * &other.0)
    }
}

impl<'a> Sum<&'a Fraction> for Fraction {
    fn sum<I: Iterator<Item = &'a Self>>(terms: I) -> Self {
        terms.fold(Self::zero(), |sum, term| &sum + term)
    }
}

impl fmt::Display for Fraction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Fraction {
    type Err = BadNumber;

    fn from_str(text: &str) -> Result<Self, BadNumber> {
        let fraction = match text.split_once('/') {
            None => digits(text).map(|whole| Self(whole.into())),
            Some((above, below)) => digits(above)
                .zip(digits(below).filter(|below| !below.is_zero()))
                .map(|(above, below)| Self(Ratio::new(above, below))),
        };
        fraction.filter(|fraction| fraction.to_string() == text).ok_or_else(|| {
            BadNumber::new(text, "a fraction in lowest terms, of at most 10,000 digits a side")
        })
    }
}

impl Serialize for Fraction {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => serializer.serialize_str(&self.to_string()),
            false => {
                (self.0.numer().to_bytes_le(), self.0.denom().to_bytes_le()).serialize(serializer)
            }
        }
    }
}

impl<'de> Deserialize<'de> for Fraction {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return String::deserialize(deserializer)?.parse().map_err(de::Error::custom);
        }
        // A snapshot, which also holds what the ledger has worked out, of any length.
        let (above, below) = Deserialize::deserialize(deserializer)?;
        Ok(Self(Ratio::new_raw(BigUint::from_bytes_le(above), BigUint::from_bytes_le(below))))
    }
}

#[cfg(test)]
mod tests {
    use super::Fraction;

    #[test]
    fn has_one_spelling() {
        for good in ["0", "1", "3/4", "150"] {
            assert_eq!(good.parse::<Fraction>().unwrap().to_string(), good);
        }
        for bad in ["", "2/4", "1/1", "01", "+1", "-1", "1/0", "0/5", "0.5", "1_0", "1/2/3"] {
            assert!(bad.parse::<Fraction>().is_err(), "{bad}");
        }
    }

    #[test]
    fn sums_are_in_lowest_terms() {
        let small = || (0..8).flat_map(|above| (1..13).map(move |below| (above, below)));
        for ((a, b), (c, d)) in small().flat_map(|one| small().map(move |other| (one, other))) {
            let sum = &Fraction::new(a, b).unwrap() + &Fraction::new(c, d).unwrap();
            assert_eq!(sum.to_string(), Fraction::new(a * d + c * b, b * d).unwrap().to_string());
        }
    }

    #[test]
    fn a_snapshot_holds_a_sum_that_is_too_long_for_a_node() {
        let [a, b] = ["3", "7"].map(|last| format!("1/{}{last}", "1".repeat(6000)));
        let sum = &a.parse::<Fraction>().unwrap() + &b.parse().unwrap();
        assert!(sum.to_string().parse::<Fraction>().is_err());
        assert_eq!(postcard::from_bytes(&postcard::to_allocvec(&sum).unwrap()), Ok(sum));
    }

    #[test]
    fn reads_decimals_exactly() {
        for (text, exact) in [("0.1", "1/10"), ("1.0", "1"), ("2.5e-3", "1/400"), (".5", "1/2")] {
            assert_eq!(Fraction::from_decimal(text).unwrap().to_string(), exact);
        }
        for bad in ["", ".", "nan", "inf", "-1", "1e999", "1,5", "0x1"] {
            assert!(Fraction::from_decimal(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn prints_six_places_half_to_even_unless_whole() {
        let printed = |above, below| Fraction::new(above, below).unwrap().decimal();
        assert_eq!(printed(300, 2), "150");
        assert_eq!(printed(2, 3), "0.666667");
        assert_eq!(printed(219, 2), "109.500000");
        assert_eq!(printed(1, 2_000_000), "0.000000");
        assert_eq!(printed(3, 2_000_000), "0.000002");
        assert_eq!(printed(1_999_999, 2_000_000), "1.000000");
    }
}
