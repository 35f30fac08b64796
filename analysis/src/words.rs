//! Wording that the command, the site and exports share.

use std::collections::BTreeSet;

pub use benchproof_formats::timestamp;
use benchproof_rules::records::{Measure, Role};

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
