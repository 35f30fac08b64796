//! Numbers as spreadsheets write them.

use benchproof_rules::Fraction;

const MAX_COUNT: u64 = (1 << 53) - 1;
const MAX_LENGTH: usize = 100;
/// What can stand between thousands.
const MARKS: [char; 7] = ['.', ',', ' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// What tools write in a cell that has no value.
pub(super) fn is_missing(text: &str) -> bool {
    ["-", "na", "n/a", "#n/a", "<na>", "nan", "null"].iter().any(|it| it.eq_ignore_ascii_case(text))
}

/// `Some(None)` is a trial that ended in an error.
pub(super) fn reward(text: &str) -> Option<Option<Fraction>> {
    let exact = |text: &str| number(text, |_| false);
    let reward = match text.to_ascii_lowercase().as_str() {
        "true" | "pass" | "passed" | "yes" => Fraction::one(),
        "false" | "fail" | "failed" | "no" => Fraction::zero(),
        "error" | "none" => return Some(None),
        _ if text.strip_prefix('-').and_then(exact).is_some_and(|it| it.is_one()) => {
            return Some(None);
        }
        _ => match (text.strip_suffix('%'), text.split_once('/')) {
            (Some(percent), _) => exact(percent.trim())?.checked_div(&100.into())?,
            (_, Some((above, below))) => exact(above.trim())?.checked_div(&exact(below.trim())?)?,
            _ => exact(text)?,
        },
    };
    reward.is_reward().then_some(Some(reward))
}

/// A number that is too large to be a reward.
pub(super) fn is_above_one(text: &str) -> bool {
    number(text, |_| false).is_some_and(|number| !number.is_reward())
}

/// A float, as the decimal that it prints as.
pub(super) fn exact_reward(stated: f64) -> Option<Fraction> {
    Fraction::from_decimal(&(stated + 0.0).to_string()).ok().filter(Fraction::is_reward)
}

/// To a billionth, which drops the noise that sums of floats carry.
pub(super) fn dollars(stated: f64) -> Option<Fraction> {
    let amount = Some(stated + 0.0).filter(|amount| *amount < 1e9)?;
    Fraction::from_decimal(&format!("{amount:.9}")).ok()
}

pub(super) fn cost(text: &str, decimal_points: bool) -> Option<Fraction> {
    let amount =
        text.trim_start_matches("USD").trim_end_matches("USD").trim_matches(['$', ' ', '\u{a0}']);
    dollars(number(amount, |mark| mark == ',' && decimal_points)?.to_f64())
}

/// A count is whole, so `1,234` is over a thousand; and so is `1.234`, unless points are decimal.
pub(super) fn count(text: &str, decimal_points: bool) -> Option<u64> {
    let count = number(text, |mark| mark == ',' || !decimal_points)?;
    count.to_string().parse().ok().filter(|count| *count <= MAX_COUNT)
}

pub(super) fn minutes_as_millis(text: &str, decimal_points: bool) -> Option<u64> {
    let millis = (number(text, |mark| mark == ',' && decimal_points)?.to_f64() * 60_000.0).round();
    (millis <= MAX_COUNT as f64).then_some(millis as u64)
}

/// Either mark may be decimal. Only a lone one before three digits is in doubt, and `groups`
/// says whether that one marks thousands.
fn number(text: &str, groups: impl Fn(char) -> bool) -> Option<Fraction> {
    let text = Some(text.strip_prefix('+').unwrap_or(text)).filter(|it| it.len() <= MAX_LENGTH)?;
    let is_grouped = |whole: &str| {
        let mut parts = whole.split(MARKS);
        parts.next().is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'))
            && parts.all(|part| part.len() == 3 && part.bytes().all(|it| it.is_ascii_digit()))
    };
    let decimal = text.rfind(['.', ',']).filter(|at| {
        let (before, mark) = (&text[..*at], char::from(text.as_bytes()[*at]));
        let is_lone = before.bytes().all(|it| it.is_ascii_digit());
        !(before.contains(mark) || is_lone && is_grouped(text) && groups(mark))
    });
    let (whole, places) = decimal.map_or((text, None), |at| (&text[..at], text.get(at + 1..)));
    let mut plain = whole.to_owned();
    if is_grouped(whole) {
        plain.retain(|c| !MARKS.contains(&c));
    }
    if let Some(places) = places {
        plain = format!("{plain}.{places}");
    }
    Fraction::from_decimal(&plain).ok()
}

#[cfg(test)]
mod tests {
    use super::{count, minutes_as_millis, reward};

    #[test]
    fn reads_rewards_in_every_usual_spelling() {
        for text in ["0.5", "0,5", ".5", "0,500", "50%", "50,0 %", "1/2", "5E-01", "+0.5"] {
            assert_eq!(reward(text).unwrap().unwrap().to_string(), "1/2", "{text}");
        }
        for text in ["1", "1.000", "1,000", "TRUE", "100%"] {
            assert!(reward(text).unwrap().unwrap().is_one(), "{text}");
        }
        assert_eq!(reward("-1.0"), Some(None));
        for text in ["2", "-0.5", "half", "1/0", "0.5.5", "inf", "1e-300", "$1", "#1"] {
            assert_eq!(reward(text), None, "{text}");
        }
    }

    #[test]
    fn tells_thousands_from_decimals() {
        for text in ["1234567", "1,234,567", "1.234.567", "1 234 567", "1234567.0", "1.234567e6"] {
            assert_eq!(count(text, true), Some(1_234_567), "{text}");
        }
        assert_eq!([count("4.000", true), count("4.000", false)], [Some(4), Some(4000)]);
        assert_eq!([count("1.5", true), count("1,23,4", true), count("-3", true)], [None; 3]);
        assert_eq!(minutes_as_millis("1,500", false), Some(90_000));
        assert_eq!(minutes_as_millis("1.000,5", false), Some(60_030_000));
    }
}
