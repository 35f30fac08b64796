use serde::{Deserialize, Serialize};

use super::{display_as_stored, is_default};
use crate::{Fraction, Label};

/// How samples become a board. The latest policy record is in force.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    pub name: String,
    /// How many of a cell's latest samples count; `None` is all.
    pub window: Option<u32>,
    pub average: Average,
    pub composite: Composite,
    /// Sorted. Empty: every benchmark that has an IQ.
    pub composite_of: Vec<Label>,
    pub scale: Fraction,
    pub tier: Tier,
    pub comparable_only: bool,
    /// Distinct grader keys that must agree.
    pub graders: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub volunteers: Volunteers,
}

impl Policy {
    /// What keeps it out of a log, if anything does.
    pub fn fault(&self) -> Option<PolicyFault> {
        if self.name.parse::<Label>().is_err() {
            Some(PolicyFault::Name)
        } else if self.window == Some(0) {
            Some(PolicyFault::Window)
        } else if self.graders == 0 {
            Some(PolicyFault::Graders)
        } else if self.scale.is_zero() || self.scale > 1_000_000.into() {
            Some(PolicyFault::Scale)
        } else if !self.composite_of.is_sorted_by(|a, b| a < b) {
            Some(PolicyFault::CompositeOf)
        } else {
            None
        }
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            name: "equal-latest-3".to_owned(),
            window: Some(3),
            average: Average::Pooled,
            composite: Composite::Arithmetic,
            composite_of: Vec::new(),
            scale: 150.into(),
            tier: Tier::Regraded,
            comparable_only: true,
            graders: 1,
            volunteers: Volunteers::Vouched,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Average {
    Pooled,
    PerTask,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Composite {
    Arithmetic,
    Geometric,
    SampleWeighted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tier {
    Regraded,
    Reported,
}

/// Whose runs become samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Volunteers {
    #[default]
    Vouched,
    /// Those on probation too.
    Anyone,
}

display_as_stored!(Average, Composite, Tier, Volunteers);

/// Why a policy cannot enter a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PolicyFault {
    #[error("a policy's name is one line of at most 200 bytes")]
    Name,
    #[error("a policy's window is at least 1")]
    Window,
    #[error("a policy needs at least one grader")]
    Graders,
    #[error("a policy's scale is above 0, and at most 1,000,000")]
    Scale,
    #[error("a policy's composite_of names each benchmark once, in order")]
    CompositeOf,
}
