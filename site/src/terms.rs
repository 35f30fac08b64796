//! What the site's words mean, for the pages on which they stand.

use benchproof_rules::Status;

/// A word and its meaning.
pub(crate) type Term = (&'static str, &'static str);

pub(crate) const RANK: Term =
    ("rank", "Rows with equal scores share a rank, which is then marked with =.");
pub(crate) const RANGE: Term = (
    "range",
    "The ranks that the data allow. Rows whose ranges overlap may lie in either order on other tasks.",
);
pub(crate) const STATED: Term =
    ("as stated", "The cost is the one that its source gave, and not from the prices in the log.");
pub(crate) const INTERVAL: Term =
    ("95%", "The range in which the score would likely lie on other tasks of this kind.");
pub(crate) const SAMPLES: Term =
    ("samples", "The runs that count, out of as many as would fill every task's window.");
pub(crate) const COST: Term =
    ("cost", "The mean cost of a run: its tokens, at the API prices in the log.");
pub(crate) const COST_INDEX: Term =
    ("cost index", "Cost and time in one figure, where $1 in 10 minutes is 100. Lower is better.");
pub(crate) const REWARD: Term =
    ("reward", "What the task's tests gave a run, from 0 for a failure to 1 for a pass.");
pub(crate) const FAIL_TO_PASS: &str = "Fail-to-pass tests fail before the task is done, and must \
    pass after it. Pass-to-pass tests pass before, and must still.";
pub(crate) const EDGES: &str = "TP counts the pairs that it rightly named, FP those that it named \
    wrongly, and FN those that it missed.";
pub(crate) const REPORTED: &str = "Imported as someone stated them. No grader has replayed these.";
pub(crate) const REGRADED: &str = "A grader has run the tests again on each of these runs.";

/// What has become of a run, as far as pages tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Fate {
    Sample,
    Superseded,
    Waiting,
    Error,
    Abandoned,
    Frozen,
    NotComparable,
    Disputed,
    Void,
    Probation,
    Unscored,
    Quarantined,
    Retired,
    Replaced,
}

impl From<Status> for Fate {
    fn from(status: Status) -> Self {
        match status {
            Status::Sample => Self::Sample,
            Status::Superseded => Self::Superseded,
            Status::Waiting => Self::Waiting,
            Status::Error => Self::Error,
            Status::Abandoned => Self::Abandoned,
            Status::Frozen => Self::Frozen,
            Status::NotComparable => Self::NotComparable,
            Status::Disputed => Self::Disputed,
            Status::Void => Self::Void,
            Status::Probation => Self::Probation,
        }
    }
}

impl Fate {
    pub(crate) fn term(self) -> Term {
        match self {
            Self::Sample => ("counts", "It is one of its row's samples."),
            Self::Superseded => {
                ("superseded", "Newer runs of the same task have pushed it out of the window.")
            }
            Self::Waiting => ("waiting", "It has yet to be graded, or examined by a grader."),
            Self::Error => {
                ("in error", "It got no reward, through a fault that is not the model's.")
            }
            Self::Abandoned => {
                ("abandoned", "It was given up, or cut short by something other than the agent.")
            }
            Self::Frozen => {
                ("frozen", "A grader flagged it, or it came late, and it waits for a reviewer.")
            }
            Self::NotComparable => {
                ("not comparable", "It ran under other limits, settings or terms than its task's.")
            }
            Self::Disputed => ("disputed", "Graders gave it different rewards."),
            Self::Void => ("void", "A review set it aside, or its signer's key was revoked."),
            Self::Probation => ("on probation", "Nobody has vouched for its volunteer yet."),
            Self::Unscored => {
                ("unscored", "It is a run of an example task, or was invited to break the rules.")
            }
            Self::Quarantined => {
                ("quarantined", "Its task is off the board until the tests are mended.")
            }
            Self::Retired => ("retired", "Its task has been retired."),
            Self::Replaced => {
                ("task changed", "Its task has a new statement, which this run did not face.")
            }
        }
    }

    pub(crate) fn name(self) -> &'static str {
        self.term().0
    }
}
