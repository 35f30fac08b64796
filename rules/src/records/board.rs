use std::fmt;

use benchproof_objects::Link;
use serde::{Deserialize, Serialize};

use super::{Measure, Policy, is_default};
use crate::{Fraction, Label};

/// The operator's word that this is the board. It is admitted only if it follows from the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Board {
    pub leaderboard: Link<Leaderboard>,
}

/// A pure function of a log and a policy. Its id is the board's id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Leaderboard {
    pub policy: Policy,
    /// Trailing board entries are left out, so that publishing does not change the id.
    pub log_size: u64,
    #[serde(with = "hex")]
    pub log_root: [u8; 32],
    /// Sorted by benchmark, agent, model and effort.
    pub rows: Vec<Row>,
    /// The benchmarks that the composite combines, sorted.
    pub combined: Vec<Label>,
    /// Sorted by agent, model and effort.
    pub composite: Vec<CompositeRow>,
}

/// What a row is about, within a benchmark.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contestant {
    pub agent: Label,
    pub model: Option<Label>,
    pub effort: Option<Label>,
}

impl Contestant {
    /// Its agent, model and effort, as far as it has them.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [Some(&self.agent), self.model.as_ref(), self.effort.as_ref()]
            .into_iter()
            .filter_map(|name| name.map(|name| &**name))
    }

    /// `TASK:AGENT:MODEL:EFFORT`, as `go --pick` takes it.
    pub fn cell_name(&self, task: &Label) -> String {
        let [model, effort] = [&self.model, &self.effort].map(|it| it.as_deref().unwrap_or(""));
        format!("{task}:{}:{model}:{effort}", self.agent).trim_end_matches(':').to_owned()
    }
}

impl fmt::Display for Contestant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.names().collect::<Vec<_>>().join("/"))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Row {
    pub benchmark: Label,
    pub contestant: Contestant,
    pub measure: Measure,
    /// The mean reward; `None` with no samples.
    pub mean: Option<Fraction>,
    /// The mean times the policy's scale, if the measure is IQ.
    pub iq: Option<Fraction>,
    pub reward_sum: Fraction,
    pub samples: u64,
    /// Tasks with at least one sample.
    pub tasks: u64,
    pub left_out: LeftOut,
}

/// A contestant that has an IQ in each benchmark combined.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CompositeRow {
    pub contestant: Contestant,
    pub iq: Fraction,
    pub samples: u64,
}

/// Runs that did not become samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LeftOut {
    pub waiting: u64,
    pub errors: u64,
    pub abandoned: u64,
    pub frozen: u64,
    pub not_comparable: u64,
    pub disputed: u64,
    pub void: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub probation: u64,
}
