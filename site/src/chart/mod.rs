//! Charts, laid out here so that they need no script. Each mark names its row, by which the script
//! makes it follow its table's filter.

mod labels;
mod scatter;
mod trends;

pub(crate) use self::scatter::{Priced, Scatter};
pub(crate) use self::trends::{Line, Trends};

/// The least and the greatest.
fn range(values: impl Iterator<Item = f64> + Clone) -> Option<(f64, f64)> {
    values.clone().reduce(f64::min).zip(values.reduce(f64::max))
}

/// Round scores that span these, from the lowest up. There are at least two.
fn score_ticks((low, high): (f64, f64), unit: f64) -> Vec<f64> {
    let rough = (high - low).max(unit / 10.0) / 5.0;
    let power = 10_f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0].map(|it| it * power).into_iter().find(|step| *step >= rough);
    let step = step.unwrap_or(10.0 * power);
    let last = ((high / step).ceil() as i64).max(1);
    let first = ((low / step).floor() as i64).min(last - 1);
    (first..=last).map(|number| (number as f64 * step * 1e9).round() / 1e9).collect()
}

/// Where `value` lies between `ends`, carried over to `onto`.
fn scaled(value: f64, ends: (f64, f64), onto: (f64, f64)) -> f64 {
    let share = if ends.1 > ends.0 { (value - ends.0) / (ends.1 - ends.0) } else { 0.5 };
    ((onto.0 + share * (onto.1 - onto.0)) * 10.0).round() / 10.0
}
