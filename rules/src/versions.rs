//! The versions of the rules and of the scorers. A released version never changes its meaning.
//!
//! The log says which is in force at each position. What differs between two versions
//! is a method here, so that no other code compares version numbers.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum RulesVersion {
    V1 = 1,
    V2 = 2,
}

impl RulesVersion {
    /// Oldest first.
    pub const ALL: [Self; 2] = [Self::V1, Self::V2];
    /// What a new log starts with.
    pub const NEWEST: Self = Self::ALL[Self::ALL.len() - 1];

    /// As records state it.
    pub const fn number(self) -> u32 {
        self as u32
    }

    /// `None` if this release does not know it.
    pub fn from_number(number: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|version| version.number() == number)
    }

    pub const fn scorer(self) -> ScorerVersion {
        match self {
            Self::V1 => ScorerVersion::V1,
            Self::V2 => ScorerVersion::V2,
        }
    }

    /// The newest version of a record's node that is admitted.
    pub const fn node_version(self) -> u64 {
        match self {
            Self::V1 => 1,
            Self::V2 => 2,
        }
    }

    /// A volunteer without a grant is on probation, a reviewer may vouch, and enrolment covers a
    /// gateway's accounts. A row needs a run that is vouched, or a place in the line-up.
    pub fn has_probation(self) -> bool {
        self >= Self::V2
    }

    /// Nicknames that look alike are one, and a volunteer on probation keeps none for good.
    pub(crate) fn guards_nicknames(self) -> bool {
        self >= Self::V2
    }

    /// A claimed run is comparable only if its claim was started.
    pub(crate) fn needs_start(self) -> bool {
        self >= Self::V2
    }

    /// Flags freeze without being listed, but never a reward of 0 unless the run is another
    /// contestant's. A repeated patch waits until a grader has examined it.
    pub fn freezes_by_default(self) -> bool {
        self >= Self::V2
    }

    /// A finding of cheating voids all that the volunteer sent, and lasts only while it stands.
    pub(crate) fn cheating_voids_all(self) -> bool {
        self >= Self::V2
    }

    /// Nothing is withheld unless hidden tests call for it.
    pub fn withholds_only_for_tests(self) -> bool {
        self >= Self::V2
    }

    /// A grade can say that its inputs are gone.
    pub fn grades_missing_input(self) -> bool {
        self >= Self::V2
    }

    /// The nodes that a volunteer sends have size limits.
    pub(crate) fn limits_nodes(self) -> bool {
        self >= Self::V2
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ScorerVersion {
    V1 = 1,
    V2 = 2,
}

impl ScorerVersion {
    /// Oldest first.
    pub const ALL: [Self; 2] = [Self::V1, Self::V2];

    /// As derivations state it.
    pub const fn number(self) -> u32 {
        self as u32
    }

    /// `None` if this release does not know it.
    pub fn from_number(number: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|version| version.number() == number)
    }

    /// A reward from code that ran beside withheld tests has two decimal places, so that it
    /// cannot carry their content.
    pub(crate) fn rounds_beside_withheld_tests(self) -> bool {
        self >= Self::V2
    }

    /// A report need not be well-formed where test runners do not make it so.
    pub(crate) fn mends_reports(self) -> bool {
        self >= Self::V2
    }

    /// A JUnit case can say by its attributes alone that it did not pass.
    pub(crate) fn reads_case_attributes(self) -> bool {
        self >= Self::V2
    }

    /// A reward file may hold all that Harbor takes, and a double's rounding error.
    pub(crate) fn reads_harbors_rewards(self) -> bool {
        self >= Self::V2
    }

    /// If the tests and their reports both give 0, their counts need not agree.
    pub(crate) fn agrees_on_any_zero(self) -> bool {
        self >= Self::V2
    }

    /// What may be a pass, but cannot be read or kept, is our error and never the patch's 0.
    pub fn owns_what_it_cannot_read(self) -> bool {
        self >= Self::V2
    }

    /// Tests that leave the built-in sandbox unable to hand over their reports have left no reward.
    pub fn scores_a_wrecked_sandbox(self) -> bool {
        self >= Self::V2
    }

    /// An artifact takes the place of what the image has there, and is not laid over it.
    pub fn replaces_folders(self) -> bool {
        self >= Self::V2
    }
}
