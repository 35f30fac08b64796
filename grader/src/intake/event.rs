use std::fmt;
use std::num::NonZeroU32;
use std::path::Path;

use benchproof_formats::task::Drift;
use benchproof_objects::Id;
use benchproof_rules::Label;
use benchproof_rules::records::{SelfCheck, TaskId};
use serde::Serialize;

use super::error::IntakeError;

pub type Tell<'a> = &'a mut dyn FnMut(Event<'_>);

pub enum Event<'a> {
    /// Work begins on a task's folder, with `done` of `total` behind it.
    Began {
        folder: &'a Path,
        done: usize,
        total: usize,
    },
    Added(&'a Added),
    /// One of several tasks failed. The others go on.
    Failed(IntakeError),
    Signed(&'a Signed),
    Warning(Warning<'a>),
}

#[derive(Serialize)]
pub struct Added {
    pub name: Label,
    pub id: TaskId,
    pub index: u64,
    pub status: Status,
    pub self_check: SelfCheck,
    /// How many times the self-check graded each answer, if it was asked to repeat.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeated: Option<NonZeroU32>,
    /// How it differs from the version before, in words.
    pub changes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Added,
    Updated,
    Unchanged,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A record that a benchmark's file called for.
#[derive(Serialize)]
pub struct Signed {
    pub kind: &'static str,
    pub id: Id,
    pub index: u64,
}

pub enum Warning<'a> {
    NoSolution {
        task: &'a Label,
    },
    TestsStayPublic {
        task: &'a Label,
    },
    /// From the run of the reference solution.
    Run {
        task: &'a Label,
        warning: &'a str,
    },
    /// The reference solution could not be run for its patch.
    NoReference {
        task: &'a Label,
        error: benchproof_runner::Error,
    },
    /// Too little for a refusal, or what the agent may be meant to find.
    MayGiveAway {
        task: &'a Label,
        what: &'a str,
        percent: usize,
        places: &'a str,
    },
    ImageStored {
        task: &'a Label,
        image: &'a str,
        /// Where it seems to hold credentials.
        places: Option<String>,
    },
    ImageNotSearched {
        task: &'a Label,
        why: &'a str,
    },
    DirtyWorkTree {
        task: &'a Label,
        count: usize,
        /// The first few.
        files: &'a [&'a str],
    },
    TestsDiffer {
        task: &'a Label,
        change: Drift,
    },
    ImageNotChecked {
        task: &'a Label,
        error: benchproof_sandbox::Error,
    },
}

impl fmt::Display for Warning<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSolution { task } => write!(
                f,
                "{task}: it has no solution/solve.sh, so nothing shows that it can be solved"
            ),
            Self::TestsStayPublic { task } => {
                write!(f, "{task}: its earlier tests are public, and will stay so")
            }
            Self::Run { task, warning } => write!(f, "{task}: {warning}"),
            Self::NoReference { task, error } => {
                write!(
                    f,
                    "{task}: copies of its solution will not be flagged, as it cannot run: {error}"
                )
            }
            Self::MayGiveAway { task, what, percent, places } => {
                write!(f, "{task}: its image holds {percent}% of {what}, in {places}")
            }
            Self::ImageStored { task, image, places: Some(places) } => write!(
                f,
                "{task}: the image {image} seems to hold credentials, in {places}. It is stored, and not shared"
            ),
            Self::ImageStored { task, image, places: None } => write!(
                f,
                "{task}: the image {image} is in no registry, so it is stored. Volunteers and auditors \
                 get it only after `benchproof image share`"
            ),
            Self::ImageNotSearched { task, why } => {
                write!(
                    f,
                    "{task}: not all its image was searched for the solution and tests: {why}"
                )
            }
            Self::DirtyWorkTree { task, count, files } => write!(
                f,
                "{task}: the work tree in its image is dirty, so `git add -A` gives a patch that \
                 may not apply. Commit, ignore or remove these ({count} in all): {}",
                files.join(", ")
            ),
            Self::TestsDiffer { task, change } => {
                write!(f, "{task}: {change}; grades use the store's tests")
            }
            Self::ImageNotChecked { task, error } => {
                write!(f, "{task}: its image was not checked: {error}")
            }
        }
    }
}
