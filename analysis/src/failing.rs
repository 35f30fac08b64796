//! Why a grade is what it is, in words.

use std::fmt::Write;

use benchproof_rules::scorers::{FailingTest, Scoring};

use crate::Explanation;

impl From<&Scoring> for Explanation {
    fn from(scoring: &Scoring) -> Self {
        Self { reason: scoring.reason.clone(), failing: scoring.failing.clone() }
    }
}

/// Indented lines: at most `tests` tests, with at most `lines` lines of each one's reason.
pub fn text(why: &Explanation, tests: usize, lines: usize) -> String {
    let mut text: String = why.reason.lines().map(|line| format!("  {line}\n")).collect();
    for FailingTest { list, id, status, reason } in why.failing.iter().take(tests) {
        let _ = writeln!(text, "  {status} ({list}): {id}");
        // A traceback says most at its end.
        let skipped = reason.lines().count().saturating_sub(lines);
        text.extend(reason.lines().skip(skipped).map(|line| format!("      {line:.500}\n")));
    }
    if let Some(more @ 1..) = why.failing.len().checked_sub(tests) {
        let _ = writeln!(text, "  and {more} more, which `benchproof show` lists");
    }
    text
}
