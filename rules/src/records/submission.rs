use benchproof_objects::{Held, Id, Link, RelativePath};
use serde::{Deserialize, Serialize};

use super::{
    ClaimId, Image, Limits, Network, SandboxUsed, Statement, Usage, display_as_stored, is_default,
    node,
};
use crate::Label;

/// One run, as its volunteer states it. It holds no reward and no cost, and no free text: that
/// lives in blobs, which can be withheld or removed. What was not observed is `None`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Submission {
    pub task: Label,
    pub statement: Link<Statement>,
    pub claim: Option<ClaimId>,
    pub image: Option<Link<Image>>,
    pub agent: Link<Agent>,
    /// As asked for.
    pub model: Option<Label>,
    pub effort: Option<Label>,
    pub observed: Observed,
    /// The limits in force.
    pub limits: Option<Limits>,
    pub sandbox: Option<SandboxUsed>,
    /// What the agent had. It says nothing if `sandbox` was not observed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub network: Network,
    /// The volunteer went on although the task or its image had drifted.
    pub drifted: bool,
    /// The agent was invited to break the rules, to test them. Never a sample.
    pub redteam: bool,
    pub ending: Ending,
    /// The declared artifacts, by their paths from the sandbox's root:
    /// `logs/artifacts/model.patch`. Or layers.
    pub artifacts: Held,
    /// All else from the run: [`TRAJECTORY_FILE`], [`RUN_FILE`] and the logs.
    pub evidence: Held,
    pub redactions: Vec<Redaction>,
    pub usage: Option<Usage>,
    /// Unix seconds, by the volunteer's clock.
    pub started_at: Option<u64>,
    pub duration_ms: Option<u64>,
    pub steps: Option<u64>,
}

/// In a submission's evidence: the run as ATIF.
pub const TRAJECTORY_FILE: &str = "trajectory.json";
/// In a submission's evidence: the run record.
pub const RUN_FILE: &str = "run.json";

/// What the agent's own log says, apart from what was asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Observed {
    pub agent_version: Option<Label>,
    pub model: Option<Label>,
    pub effort: Option<Label>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Finished,
    TimeLimit,
    Crashed,
    LoginFailed,
    QuotaSpent,
    ProviderFailed,
    /// The volunteer's own budget of tokens, money or time.
    BudgetSpent,
    Cancelled,
}

display_as_stored!(Ending);

impl Ending {
    /// Cut short by something other than the agent or the task, so it is logged but not graded.
    pub fn is_invalid(self) -> bool {
        !matches!(self, Self::Finished | Self::TimeLimit | Self::Crashed)
    }
}

/// How often scrubbing replaced one kind of thing in one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Redaction {
    pub file: RelativePath,
    pub what: Label,
    pub count: u64,
}

/// The program that drove the model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    pub name: Label,
    /// `version` is taken: it is that of the node.
    #[serde(rename = "release")]
    pub version: Option<Label>,
    /// The id of its exact build or script: a digest, not a link, so bundles stay small.
    pub package: Option<Id>,
    pub command: Option<Vec<String>>,
    pub allowed_hosts: Option<Vec<String>>,
}

node!(Agent, "agent");
