//! How figures are written. Rounding never turns a small figure into 0, or a near miss into full
//! marks.

use benchproof_rules::Fraction;

const MOST_PLACES: u32 = 9;

/// With `places` decimals, and as many more as it takes to tell it from 0 and from `full`.
fn within(value: &Fraction, places: u32, full: &Fraction) -> String {
    let is_an_end = value.is_zero() || value == full;
    let tells = |places: &u32| {
        let text = value.rounded(*places);
        is_an_end
            || (text.contains(|digit| matches!(digit, '1'..='9')) && text != full.rounded(*places))
    };
    value.rounded((places..MOST_PLACES).find(tells).unwrap_or(MOST_PLACES))
}

pub(crate) fn reward(reward: &Fraction) -> String {
    match reward.is_zero() || reward.is_one() {
        true => reward.decimal(),
        false => within(reward, 2, &Fraction::one()),
    }
}

/// A score out of 1 needs more places than one out of 150.
fn places(unit: &Fraction) -> u32 {
    if *unit < 10.into() { 3 } else { 1 }
}

pub(crate) fn score(score: &Fraction, unit: &Fraction) -> String {
    within(score, places(unit), unit)
}

pub(crate) fn points(points: &Fraction) -> String {
    within(points, 2, &Fraction::zero())
}

/// With `places` decimals, and as many more as it takes to tell it from 0.
pub(crate) fn float(value: f64, places: usize) -> String {
    let needed = if value == 0.0 { 0.0 } else { -value.abs().log10().floor() };
    format!("{value:.*}", places.max(needed.clamp(0.0, MOST_PLACES.into()) as usize))
}

/// A score that is an estimate, or a difference.
pub(crate) fn estimate(value: f64, unit: &Fraction) -> String {
    format!("{value:.*}", places(unit) as usize).replace('-', "−")
}

pub(crate) fn interval((low, high): (f64, f64), unit: &Fraction) -> String {
    let places = places(unit) as usize - 1;
    format!("{low:.places$}–{high:.places$}")
}

/// From 0 to 1.
pub(crate) fn share(share: f64) -> String {
    let nearest_end = if share > 0.5 { 1.0 - share } else { share };
    let places = float(nearest_end, 2).len() - "0.".len();
    format!("{share:.places$}")
}

pub(crate) fn percent(share: f64) -> String {
    let nearest_end = (100.0 * share.min(1.0 - share)).max(0.0);
    let places = float(nearest_end, 1).split('.').next_back().map_or(1, str::len);
    format!("{:.places$}%", 100.0 * share)
}

/// In cents, or with two digits that are not 0.
pub(crate) fn usd(amount: f64) -> String {
    let needed = if amount > 0.0 { 1.0 - amount.log10().floor() } else { 0.0 };
    let text = format!("{amount:.*}", needed.clamp(2.0, MOST_PLACES.into()) as usize);
    let is_longer = |text: &&str| text.split('.').next_back().is_some_and(|it| it.len() > 1);
    format!("${}", text.strip_suffix('0').filter(is_longer).unwrap_or(&text))
}

/// With commas between the thousands.
pub(crate) fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_figures_keep_their_digits() -> Result<(), benchproof_rules::BadNumber> {
        let rewards = [("0.996", "0.996"), ("0.0004", "0.0004"), ("0.5", "0.50"), ("1", "1")];
        for (value, shown) in rewards {
            assert_eq!(reward(&Fraction::from_decimal(value)?), shown);
        }
        assert_eq!(score(&Fraction::from_decimal("149.98")?, &150.into()), "149.98");
        assert_eq!(score(&150.into(), &150.into()), "150.0");
        assert_eq!(
            [0.004, 0.0126, 0.0, 0.5, 12.0].map(usd),
            ["$0.004", "$0.013", "$0.00", "$0.50", "$12.00"]
        );
        assert_eq!([0.996, 0.0004, 0.25, 1.0].map(share), ["0.996", "0.0004", "0.25", "1.00"]);
        assert_eq!([0.9998, 0.5].map(percent), ["99.98%", "50.0%"]);
        assert_eq!(grouped(1_002_003), "1,002,003");
        Ok(())
    }
}
