use benchproof_objects::{Id, Link, Tree};
use serde::{Deserialize, Serialize};

use super::{Contestant, Redaction, Usage};
use crate::{Fraction, Label};

/// Trials as someone stated them. No grader has checked them, and their tasks are just names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Import {
    pub benchmark: Label,
    /// A digest of the table's path, by which a later import knows a file that has been edited.
    pub source: Option<Id>,
    /// Oldest first.
    pub trials: Vec<ReportedTrial>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReportedTrial {
    /// The id that its own harness gave it.
    pub id: Option<Label>,
    pub task: Label,
    pub contestant: Contestant,
    pub agent_version: Option<Label>,
    /// `None` is an error, and no sample.
    pub reward: Option<Fraction>,
    /// False if it departed from its task, as by other limits.
    pub comparable: bool,
    /// Unix seconds.
    pub finished_at: Option<u64>,
    pub duration_ms: Option<u64>,
    pub steps: Option<u64>,
    pub usage: Option<Usage>,
    /// In US dollars, as its harness stated it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<Fraction>,
    /// Its folder, scrubbed. A row of a table has none.
    pub evidence: Option<Link<Tree>>,
    pub redactions: Vec<Redaction>,
}
