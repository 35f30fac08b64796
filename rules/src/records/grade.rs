use std::fmt;

use benchproof_objects::{Held, Link};
use serde::{Deserialize, Serialize};

use super::{Image, SandboxUsed, Tests, display_as_stored, node};
use crate::{Fraction, ScorerVersion};

/// Every input of one grading. Equal inputs give an equal id, so each grader runs it once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Derivation {
    pub tests: Link<Tests>,
    pub image: Link<Image>,
    pub artifacts: Held,
    pub scorer_version: u32,
}

node!(Derivation, "derivation");

impl Derivation {
    /// `None` if this release does not know it. No grade of such a derivation is admitted.
    pub fn scorer(&self) -> Option<ScorerVersion> {
        ScorerVersion::from_number(self.scorer_version)
    }
}

/// The result of a derivation. It applies to every submission that has that derivation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grade {
    pub derivation: Link<Derivation>,
    /// `None` if the scorer ran no code.
    pub sandbox: Option<SandboxUsed>,
    pub outcome: Outcome,
    /// [`REPORTS_FOLDER`], [`TESTS_LOG_FILE`], and [`REASON_FILE`] if there is more to say.
    pub output: Held,
}

/// In a grade's output: all that the tests left in `/logs/verifier`.
pub const REPORTS_FOLDER: &str = "verifier";
/// In a grade's output: what the tests printed.
pub const TESTS_LOG_FILE: &str = "tests.log";
/// In a grade's output: the cause, in words.
pub const REASON_FILE: &str = "reason.txt";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Scored(Score),
    /// Ours, not the model's. Never a sample.
    Error(Fault),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Score {
    pub reward: Fraction,
    pub cause: Option<Cause>,
    /// `None` while the tests are withheld, since counts would give them away.
    pub counts: Option<Counts>,
}

/// Why a reward is 0, where that is not just failing tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    ApplyFailed,
    UnreadableAnswer,
    GateViolation,
    /// This and the next two repeated, while the reference solution passed on the same grader.
    Timeout,
    OutOfMemory,
    BrokeTests,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Counts {
    Tests { f2p_total: u64, f2p_passed: u64, p2p_total: u64, p2p_passed: u64 },
    Edges { tp: u64, fp: u64, r#fn: u64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// The tests wrote no reward file.
    NoReward,
    /// -1, NaN, empty, or out of range.
    BadReward,
    /// Two reward files differ, or the task's differs from the scorer's.
    RewardsDisagree,
    /// The task's own scoring settings cannot be read.
    BadConfig,
    /// The tests left more output, or wrote more files, than the limit.
    TooMuchOutput,
    Timeout,
    OutOfMemory,
    /// The artifacts or the tests have been removed, or are lost.
    MissingInput,
    /// What the tests left may well be a pass, but a reader falls short of it.
    UnreadableReport,
    /// The tests could not fetch what the reference solution needs too.
    DownloadFailed,
}

display_as_stored!(Cause, Fault);

impl Outcome {
    pub fn score(&self) -> Option<&Score> {
        match self {
            Self::Scored(score) => Some(score),
            Self::Error(_) => None,
        }
    }

    pub fn reward(&self) -> Option<&Fraction> {
        self.score().map(|score| &score.reward)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Error(fault) => write!(f, "error ({fault})"),
            Self::Scored(Score { reward, cause, counts }) => {
                write!(f, "reward {}", reward.decimal())?;
                cause.iter().try_for_each(|cause| write!(f, " ({cause})"))?;
                counts.iter().try_for_each(|counts| write!(f, ", {counts}"))
            }
        }
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Edges { tp, fp, r#fn } => write!(f, "TP {tp}, FP {fp}, FN {}", r#fn),
            Self::Tests { f2p_total, f2p_passed, p2p_total, p2p_passed } => write!(
                f,
                "fail-to-pass {f2p_passed}/{f2p_total}, pass-to-pass {p2p_passed}/{p2p_total}"
            ),
        }
    }
}
