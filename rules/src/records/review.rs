//! Suspicion, kept apart from the reward.

use benchproof_objects::{BlobLink, Held};
use serde::{Deserialize, Serialize};

use super::{ReviewedId, SubmissionId, display_as_stored};

/// A grader's doubts about a submission. It never changes a reward. One with no code says only
/// that the submission has been examined.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Flag {
    pub submission: SubmissionId,
    pub codes: std::collections::BTreeSet<FlagCode>,
    /// A `CODE.txt` for each code, saying what was seen. Withheld if the submission's evidence is.
    pub details: Held,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FlagCode {
    RunTime,
    NoTrajectory,
    UsageMismatch,
    ModelMismatch,
    WebTools,
    DependencyManifest,
    VendoredCode,
    TestHooks,
    MatchesReference,
    MatchesOtherVolunteer,
    AbandonedClaims,
    EffortMismatch,
    /// The reward rests on a change to what the tests rely on, such as their interpreter.
    ShadowsTools,
    /// A process that was started again touched the tests or their reports.
    TouchesTests,
}

/// A reviewer's decision on a submission, a grade or an import. The latest one stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Review {
    pub target: ReviewedId,
    pub decision: Decision,
    pub reason: BlobLink,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// It counts in full, whatever flags it had so far.
    Restore,
    Void,
    /// For a submission: void it with all else that its volunteer sent, and ban the volunteer.
    Cheating,
}

display_as_stored!(FlagCode, Decision);
