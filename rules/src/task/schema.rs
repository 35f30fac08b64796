//! task.toml as Harbor defines it, in versions 1.0 to 1.4. A key that is not here is refused.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Value;

pub(super) type Env = BTreeMap<String, String>;

/// Fields that start with `_` only describe the task.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct TaskToml {
    #[serde(rename = "schema_version")]
    _schema_version: IgnoredAny,
    #[serde(rename = "version")]
    _version: IgnoredAny,
    #[serde(rename = "source")]
    _source: IgnoredAny,
    pub(super) metadata: toml::Table,
    pub(super) task: Option<Package>,
    pub(super) agent: Agent,
    pub(super) environment: Environment,
    pub(super) verifier: Verifier,
    pub(super) solution: Solution,
    /// Each is a path, or an [`Artifact`].
    pub(super) artifacts: Vec<Value>,
    pub(super) steps: Vec<Step>,
    #[serde(rename = "multi_step_reward_strategy")]
    _multi_step_reward_strategy: IgnoredAny,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Package {
    pub(super) name: Option<String>,
    #[serde(rename = "version")]
    _version: IgnoredAny,
    #[serde(rename = "description")]
    _description: IgnoredAny,
    #[serde(rename = "authors")]
    _authors: IgnoredAny,
    #[serde(rename = "keywords")]
    _keywords: IgnoredAny,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Agent {
    pub(super) timeout_sec: Option<f64>,
    pub(super) user: Option<User>,
    pub(super) network_mode: Option<Network>,
    pub(super) allowed_hosts: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Environment {
    pub(super) docker_image: Option<String>,
    pub(super) build_timeout_sec: Option<f64>,
    pub(super) cpus: Option<f64>,
    pub(super) memory_mb: Option<u64>,
    pub(super) memory: Option<String>,
    pub(super) storage_mb: Option<u64>,
    pub(super) storage: Option<String>,
    pub(super) env: Env,
    pub(super) workdir: Option<String>,
    pub(super) network_mode: Option<Network>,
    pub(super) allow_internet: Option<bool>,
    pub(super) allowed_hosts: Vec<String>,
    pub(super) os: Option<String>,
    pub(super) gpus: u64,
    pub(super) gpu_types: Vec<Value>,
    pub(super) tpu: Option<Value>,
    pub(super) mcp_servers: Vec<Value>,
    pub(super) skills_dir: Option<Value>,
    pub(super) healthcheck: Option<Value>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Verifier {
    pub(super) timeout_sec: Option<f64>,
    pub(super) user: Option<User>,
    pub(super) env: Env,
    pub(super) network_mode: Option<Network>,
    pub(super) allowed_hosts: Vec<String>,
    pub(super) environment_mode: Option<Mode>,
    pub(super) environment: Option<Environment>,
    pub(super) collect: Vec<Hook>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Solution {
    pub(super) env: Env,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Healthcheck {
    pub(super) command: String,
    pub(super) interval_sec: Option<f64>,
    pub(super) timeout_sec: Option<f64>,
    pub(super) start_period_sec: Option<f64>,
    #[serde(rename = "start_interval_sec")]
    _start_interval_sec: Option<f64>,
    pub(super) retries: Option<u32>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Hook {
    pub(super) command: String,
    pub(super) service: Option<String>,
    pub(super) timeout_sec: Option<f64>,
    pub(super) user: Option<User>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Artifact {
    pub(super) source: String,
    pub(super) destination: Option<String>,
    pub(super) exclude: Vec<String>,
    pub(super) service: Option<String>,
}

/// Tasks with steps are only hashed, so a step's settings are not looked into.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Step {
    pub(super) name: String,
    pub(super) agent: toml::Table,
    #[serde(rename = "verifier")]
    _verifier: IgnoredAny,
    #[serde(rename = "min_reward")]
    _min_reward: IgnoredAny,
    #[serde(rename = "healthcheck")]
    _healthcheck: IgnoredAny,
    #[serde(rename = "artifacts")]
    _artifacts: IgnoredAny,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a user's name or number")]
pub(super) enum User {
    Name(String),
    Number(u32),
}

impl User {
    pub(super) fn spelled(&self) -> String {
        match self {
            Self::Name(name) => name.clone(),
            Self::Number(number) => number.to_string(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub(super) enum Network {
    #[serde(rename = "no-network")]
    Closed,
    #[serde(rename = "public")]
    Public,
    #[serde(rename = "allowlist")]
    Allowlist,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Mode {
    Shared,
    Separate,
}
