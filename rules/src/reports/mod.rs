//! What scorers read: CTRF and JUnit reports, lists of tests, reward files and edge lists.
//!
//! Under scorer 1, the readers of reports accept what DeepSWE's own grader accepts. Scorer 2 also
//! takes what test runners write against the standards.

mod ctrf;
mod edges;
mod json;
mod junit;
mod lists;
mod repair;
mod reward;

use std::borrow::Cow;

pub use ctrf::read_ctrf;
pub use edges::{Edges, EdgesError};
pub use junit::read_junit;
pub use lists::{ListsError, ReportFormat, TestLists};
pub use reward::{RewardError, StatedReward};

use crate::ScorerVersion;

pub const MAX_REPORT_BYTES: usize = 256 << 20;

/// Ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Passed,
    Skipped,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestResult {
    /// CTRF's outermost suite, or JUnit's `classname`. It may be empty.
    pub suite: String,
    pub name: String,
    pub status: Status,
    /// Why it did not pass, if the report says.
    pub message: String,
}

#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    #[error("it is past the limit of {MAX_REPORT_BYTES} bytes")]
    TooLarge,
    #[error("it is not UTF-8: {0}")]
    NotText(std::str::Utf8Error),
    #[error("it is not a JSON object: {0}")]
    Json(serde_json::Error),
    #[error("it has no list at results.tests")]
    NoTests,
    #[error("it is not well-formed XML, at byte {offset}: {fault}")]
    Xml { offset: u64, fault: String },
    /// The run that was writing it ended early.
    #[error("it is empty or cut short")]
    Unfinished,
}

fn decoded(version: ScorerVersion, bytes: &[u8]) -> Result<Cow<'_, str>, ReportError> {
    match version.mends_reports() && bytes.len() <= MAX_REPORT_BYTES {
        true => Ok(repair::decoded(bytes)),
        false => report_text(bytes).map(Cow::Borrowed),
    }
}

fn report_text(bytes: &[u8]) -> Result<&str, ReportError> {
    if bytes.len() > MAX_REPORT_BYTES {
        return Err(ReportError::TooLarge);
    }
    std::str::from_utf8(bytes).map_err(ReportError::NotText)
}

/// Trims as Python's `str.strip` does, which counts four separator controls as white space.
fn trimmed(text: &str) -> String {
    text.trim_matches(|c: char| c.is_whitespace() || ('\x1c'..='\x1f').contains(&c)).to_owned()
}
