//! Error bars, for display. They use `libm`, so every platform shows the same ones.

use std::f64::consts::FRAC_PI_2;

pub(crate) const CONFIDENCE: f64 = 0.95;
/// A variance below this is rounding noise.
const NO_VARIANCE: f64 = 1e-24;

/// A 95% interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
    pub standard_error: f64,
}

impl Interval {
    /// Around a mean reward, from each task's mean and weight. Runs of one task are alike, so the
    /// task is the unit: this is Wilson's interval at the sample size that gives the clustered
    /// variance. It stays within 0 to 1, and has a width even if every run failed.
    pub fn of_rewards(tasks: &[(f64, f64)]) -> Option<Self> {
        let (mean, variance) = clustered(tasks)?;
        let size = match variance > NO_VARIANCE {
            true => mean * (1.0 - mean) / variance,
            false => tasks.len() as f64,
        };
        let t = student_t(tasks.len() - 1);
        let pull = t * t / size;
        let centre = (mean + pull / 2.0) / (1.0 + pull);
        let half = libm::sqrt(pull * (mean * (1.0 - mean) + pull / 4.0)) / (1.0 + pull);
        Some(Self {
            low: (centre - half).max(0.0),
            high: (centre + half).min(1.0),
            standard_error: libm::sqrt(variance),
        })
    }

    /// Student's, around the mean of paired differences. `None` if they do not vary.
    pub(crate) fn of_differences(differences: impl Iterator<Item = f64>) -> Option<Self> {
        let tasks: Vec<_> = differences.map(|difference| (difference, 1.0)).collect();
        let (mean, variance) = clustered(&tasks).filter(|(_, variance)| *variance > NO_VARIANCE)?;
        let standard_error = libm::sqrt(variance);
        let half = student_t(tasks.len() - 1) * standard_error;
        Some(Self { low: (mean - half).max(-1.0), high: (mean + half).min(1.0), standard_error })
    }

    pub(crate) fn scaled(self, by: f64) -> Self {
        Self { low: self.low * by, high: self.high * by, standard_error: self.standard_error * by }
    }
}

/// A weighted mean and its cluster-robust variance. `None` with under two tasks.
fn clustered(tasks: &[(f64, f64)]) -> Option<(f64, f64)> {
    let count = Some(tasks.len() as f64).filter(|count| *count >= 2.0)?;
    let total: f64 = tasks.iter().map(|(_, weight)| weight).sum();
    let mean = tasks.iter().map(|(value, weight)| value * weight).sum::<f64>() / total;
    let residuals = tasks.iter().map(|(value, weight)| (value - mean) * weight / total);
    Some((mean, residuals.map(|it| it * it).sum::<f64>() * count / (count - 1.0)))
}

/// The two-sided p-value of a paired t-test. Differences that do not vary have no t, so they get
/// the sign test's. `None` with under two.
pub(crate) fn paired_p(differences: impl Iterator<Item = f64>) -> Option<Paired> {
    let tasks: Vec<_> = differences.map(|difference| (difference, 1.0)).collect();
    let ((mean, variance), freedom) = (clustered(&tasks)?, tasks.len() - 1);
    let p = match (variance > NO_VARIANCE, mean * mean > NO_VARIANCE) {
        (true, _) => {
            1.0 - within(libm::atan(mean.abs() / libm::sqrt(variance * freedom as f64)), freedom)
        }
        (false, true) => libm::exp2(-(freedom as f64)),
        (false, false) => 1.0,
    };
    Some(Paired { mean, p })
}

#[derive(Clone, Copy)]
pub(crate) struct Paired {
    pub(crate) mean: f64,
    pub(crate) p: f64,
}

/// Pearson's. `None` unless both sides vary.
pub(crate) fn correlation(pairs: &[(f64, f64)]) -> Option<f64> {
    let (x, y) = (average(pairs.iter().map(|it| it.0))?, average(pairs.iter().map(|it| it.1))?);
    let sum =
        |of: &dyn Fn(f64, f64) -> f64| pairs.iter().map(|it| of(it.0 - x, it.1 - y)).sum::<f64>();
    let (xx, yy) = (sum(&|x, _| x * x), sum(&|_, y| y * y));
    (xx.min(yy) > NO_VARIANCE).then(|| sum(&|x, y| x * y) / libm::sqrt(xx * yy))
}

/// The two-sided critical value, by bisection on the angle θ = atan(t / √freedom).
/// `statrs` 0.19 would save these lines, but is off in the fifth digit at many degrees of freedom.
fn student_t(freedom: usize) -> f64 {
    let (mut low, mut high) = (0.0, FRAC_PI_2);
    for _ in 0..48 {
        let angle = (low + high) / 2.0;
        *(if within(angle, freedom) < CONFIDENCE { &mut low } else { &mut high }) = angle;
    }
    libm::tan(low) * libm::sqrt(freedom as f64)
}

/// P(|T| < t), which for whole degrees of freedom is a finite series in cos θ.
fn within(angle: f64, freedom: usize) -> f64 {
    let (sin, cos) = libm::sincos(angle);
    let odd = freedom % 2;
    let (mut sum, mut term) = (0.0, if odd == 1 { cos } else { 1.0 });
    for power in (odd..freedom - 1).step_by(2) {
        sum += term;
        term *= cos * cos * (power + 1) as f64 / (power + 2) as f64;
        if term < f64::EPSILON {
            break;
        }
    }
    if odd == 1 { (angle + sin * sum) / FRAC_PI_2 } else { sin * sum }
}

/// The chance that `k` of a task's samples, drawn without replacement, hold a pass. A task with
/// fewer than `k` gives all that it has.
pub(crate) fn pass_at(k: u64, samples: u64, passes: u64) -> f64 {
    let fails = samples - passes;
    let draws = 0..k.min(samples);
    1.0 - draws.map(|at| fails.saturating_sub(at) as f64 / (samples - at) as f64).product::<f64>()
}

/// `None` of nothing.
pub(crate) fn average(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

#[cfg(test)]
mod tests {
    use super::{paired_p, pass_at, student_t};

    #[test]
    fn a_paired_test_gives_students_own_figure() {
        // The hours of sleep in his paper of 1908, for which t is 4.0621.
        let sleep = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4];
        let p = |differences: &[f64]| {
            paired_p(differences.iter().copied()).map(|it| format!("{:.6}", it.p))
        };
        assert_eq!(p(&sleep).unwrap(), "0.002833");
        assert_eq!([p(&[1.0; 3]), p(&[0.0; 3])].map(Option::unwrap), ["0.250000", "1.000000"]);
        assert_eq!(p(&[1.0]), None);
    }

    #[test]
    fn critical_values_are_those_of_the_tables() {
        let table = [(1, 12.706), (2, 4.303), (3, 3.182), (10, 2.228), (29, 2.045), (99_999, 1.96)];
        for (freedom, expected) in table {
            assert!((student_t(freedom) - expected).abs() < 5e-4, "{freedom}");
        }
    }

    #[test]
    fn pass_at_k_draws_without_replacement() {
        assert_eq!([pass_at(1, 4, 1), pass_at(2, 4, 1), pass_at(4, 4, 1)], [0.25, 0.5, 1.0]);
        assert_eq!([pass_at(4, 2, 0), pass_at(4, 2, 1)], [0.0, 1.0]);
    }
}
