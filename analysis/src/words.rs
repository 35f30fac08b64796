//! Wording that the command, the site and exports share.

use std::collections::BTreeSet;

pub use benchproof_formats::timestamp;
use benchproof_rules::records::{Measure, Policy, Role};
use benchproof_rules::{Fraction, Run};

pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// `not_comparable` as `not comparable`.
pub fn spaced(name: impl ToString) -> String {
    name.to_string().replace('_', " ")
}

pub fn roles(roles: &BTreeSet<Role>) -> String {
    roles.iter().map(Role::to_string).collect::<Vec<_>>().join(", ")
}

pub fn measure(measure: Measure) -> &'static str {
    match measure {
        Measure::Iq => "IQ",
        Measure::PassRate => "Pass rate",
    }
}

/// Its record's id, and for a reported trial its place in that import.
pub fn run_id(run: &Run<'_>) -> String {
    run.trial.map_or_else(|| run.id.to_string(), |_| format!("{}:{}", run.id, run.part))
}

pub fn rank_range((best, worst): (u64, u64)) -> String {
    if best == worst { best.to_string() } else { format!("{best}–{worst}") }
}

/// How scores print: an IQ to about three digits of its scale, and a pass rate in per cent.
#[derive(Clone, Copy)]
pub struct Scale {
    measure: Measure,
    places: u32,
}

impl Scale {
    pub fn new(measure: Measure, policy: &Policy) -> Self {
        let below = [50, 5].into_iter().filter(|limit| policy.scale < (*limit).into()).count();
        Self { measure, places: 1 + below as u32 }
    }

    /// Of a column that is set flush right.
    pub fn heading(self) -> String {
        format!(">{}", measure(self.measure))
    }

    pub fn exact(self, score: &Fraction) -> String {
        match self.measure {
            Measure::Iq => score.rounded(self.places),
            Measure::PassRate => format!("{}%", (score * &100.into()).rounded(1)),
        }
    }

    pub fn float(self, score: f64) -> String {
        match self.measure {
            Measure::Iq => format!("{score:.0$}", self.places as usize),
            Measure::PassRate => percent(score),
        }
    }

    pub fn range(self, low: f64, high: f64) -> String {
        format!("{} to {}", self.float(low), self.float(high))
    }
}
