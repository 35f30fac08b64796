use serde::{Deserialize, Serialize};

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
    /// Empty: every benchmark that has an IQ.
    pub composite_of: Vec<Label>,
    pub scale: Fraction,
    pub tier: Tier,
    pub comparable_only: bool,
    /// Distinct grader keys that must agree.
    pub graders: u32,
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
