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
}
