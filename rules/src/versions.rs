//! The versions of the rules and of the scorers. A released version never changes its meaning.
//!
//! The log says which is in force at each position. What differs between two versions of the rules
//! is a method here, so that no other code compares version numbers.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum RulesVersion {
    V1 = 1,
}

impl RulesVersion {
    /// Oldest first.
    pub const ALL: [Self; 1] = [Self::V1];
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
        }
    }
}

/// [`scorers::score`](crate::scorers::score) holds what differs between these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ScorerVersion {
    V1 = 1,
}

impl ScorerVersion {
    /// Oldest first.
    pub const ALL: [Self; 1] = [Self::V1];

    /// As derivations state it.
    pub const fn number(self) -> u32 {
        self as u32
    }

    /// `None` if this release does not know it.
    pub fn from_number(number: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|version| version.number() == number)
    }
}
