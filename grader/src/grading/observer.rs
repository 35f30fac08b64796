use benchproof_archive::Grading;
use benchproof_rules::Label;
use benchproof_rules::records::{FlagCode, SubmissionId};
use benchproof_rules::scorers::Scoring;

use super::error::GradingError;

/// Hears what a grader does, and judges which errors are worth waiting out.
pub trait Observer {
    type Error: From<GradingError>;

    /// Whether the machine or the hub is at fault, so that the same step may succeed later.
    fn is_passing(&self, error: &Self::Error) -> bool;

    fn observe(&mut self, event: Event<'_, Self::Error>);
}

pub enum Event<'a, E> {
    Flagged {
        submission: SubmissionId,
        code: FlagCode,
        seen: &'a str,
    },
    /// Its grade is in the log.
    Graded(&'a Grading, &'a Scoring),
    /// It could not be run or signed, so its submissions keep waiting.
    GaveUp(&'a Grading, E),
    /// What it needs is gone, for this reason, and the log's rules have no grade that says so.
    InputLost(&'a Grading, &'a str),
    /// This task's solution is gone, so patches are not compared with it.
    SolutionLost(&'a Label),
    /// It is not graded until it has been examined.
    NotExamined(SubmissionId, E),
    /// The queue has answered. This many gradings are in hand or known to come.
    Left(usize),
    /// A watching grader met a passing error, and will try again.
    Retrying(E),
}
