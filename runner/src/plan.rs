use std::path::PathBuf;

use benchproof_rules::Label;
use serde::{Deserialize, Serialize};

use crate::{AgentChoice, Destination};

/// What a run was asked to do, so that `resume` can ask the same. Paths are absolute.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub task: Label,
    /// `None` if the task came from a store or a hub. A checkpoint holds a copy either way.
    pub task_folder: Option<PathBuf>,
    pub agent: AgentChoice,
    pub model: Option<Label>,
    pub effort: Option<Label>,
    pub tracing: Tracing,
    pub destination: Destination,
    /// Where the user wants the bundle.
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tracing {
    /// The agent is traced if the task has a pixel gate.
    #[default]
    IfGated,
    Off,
    /// It is traced, and invited to get round the gate. The run is never a sample.
    Redteam,
}
