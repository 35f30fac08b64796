use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Contestant, FlagCode, is_default};
use crate::Label;

/// A benchmark's settings; a later record of the same name replaces them. Its tasks are the
/// task records that name it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Benchmark {
    pub name: Label,
    pub measure: Measure,
    /// Whether runs and grades count that used the host's programs in place of a pinned image.
    pub allow_host_image: bool,
    /// Flags that keep a submission off the board until a review restores it. With none, the
    /// rules' default holds.
    pub freeze_on: BTreeSet<FlagCode>,
    /// Makes an empty `freeze_on` mean that no flag freezes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub never_freeze: bool,
    /// Whether a submission that enters from now on is comparable only if it answers a claim.
    pub claims_required: bool,
    /// The agents, models and efforts in play. Each makes a cell with each task.
    pub lineup: BTreeSet<Contestant>,
    /// Sorted by agent. One that is not listed runs at its latest version.
    pub agent_versions: Vec<AgentVersion>,
    pub terms: Terms,
    /// The most that a hub takes of one run's layers, if that is under 8 GiB. Audits ignore it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub artifacts_mb: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentVersion {
    pub agent: Label,
    pub version: Label,
    /// No other version is comparable. If not, this is only the latest that the operator has
    /// confirmed, for a volunteer who cannot find out.
    pub pinned: bool,
}

/// How long a cell can be held, and how many.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Terms {
    /// A claim that is not started by then lapses.
    pub start_within_seconds: u32,
    /// A start extends the claim by the task's time limit, and this.
    pub grace_seconds: u32,
    /// The first, and each one that resumes the run.
    pub most_starts: u32,
    /// How long a cell rests after a sample.
    pub cooldown_seconds: u32,
    /// How many of the benchmark's cells one volunteer may hold.
    pub claim_limit: u32,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            start_within_seconds: 20 * 60,
            grace_seconds: 60 * 60,
            most_starts: 6,
            cooldown_seconds: 60 * 60 * 60,
            claim_limit: 10,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    Iq,
    /// For rewards that show only that rules were kept. It never enters the composite.
    PassRate,
}

impl Benchmark {
    pub fn new(name: Label) -> Self {
        Self {
            name,
            measure: Measure::Iq,
            allow_host_image: false,
            freeze_on: BTreeSet::new(),
            never_freeze: false,
            claims_required: false,
            lineup: BTreeSet::new(),
            agent_versions: Vec::new(),
            terms: Terms::default(),
            artifacts_mb: None,
        }
    }

    pub fn pinned_version(&self, agent: &Label) -> Option<&Label> {
        self.version_of(agent, true)
    }

    pub fn confirmed_version(&self, agent: &Label) -> Option<&Label> {
        self.version_of(agent, false)
    }

    fn version_of(&self, agent: &Label, pinned: bool) -> Option<&Label> {
        let first = self.agent_versions.iter().find(|listed| listed.agent == *agent)?;
        (first.pinned == pinned).then_some(&first.version)
    }
}
