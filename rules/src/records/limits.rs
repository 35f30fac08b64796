use serde::{Deserialize, Serialize};

use super::display_as_stored;

/// `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub millicpus: Option<u64>,
    pub memory_mb: Option<u64>,
    pub storage_mb: Option<u64>,
    pub timeout_ms: Option<u64>,
}

/// Something that a sandbox may or may not be able to restrict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Restriction {
    Cpu,
    Memory,
    Storage,
    Processes,
    Time,
    Network,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Engine {
    Builtin,
    Docker,
    Kubernetes,
}

display_as_stored!(Restriction, Engine);

/// Where code ran, as observed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SandboxUsed {
    pub engine: Engine,
    /// The host's programs stood in for a pinned image.
    pub host_image: bool,
    pub enforced: std::collections::BTreeSet<Restriction>,
}
