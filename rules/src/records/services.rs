//! What surrounds the agent and the tests: the network, and the services that run beside them.

use benchproof_objects::{Link, RelativePath};
use serde::{Deserialize, Serialize};

use super::{Image, Limits, Variable, node};

/// What the task's own code may reach. An agent's provider is apart from this.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Network {
    #[default]
    Closed,
    Public,
    /// Names, `*.` before a domain, addresses and ranges of them. Sorted.
    Allowlist(Vec<String>),
}

/// The service in which the agent works.
pub const MAIN_SERVICE: &str = "main";

/// Each comes after those that it waits for. One is [`MAIN_SERVICE`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Services {
    pub services: Vec<Service>,
}

node!(Services, "services");

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Service {
    pub name: String,
    pub aliases: Vec<String>,
    /// Two services reach each other if they share one.
    pub networks: Vec<String>,
    /// `None` for the main one, whose image and limits are the task's.
    pub image: Option<Link<Image>>,
    pub limits: Limits,
    /// Empty if nothing is started.
    pub command: Vec<String>,
    pub env: Vec<Variable>,
    pub user: Option<String>,
    pub workdir: Option<String>,
    pub uploads: Vec<Upload>,
    /// Those that it is known to listen on.
    pub ports: Vec<u16>,
    /// The services that must be ready before it starts.
    pub after: Vec<String>,
    /// It is ready once each of these has passed.
    pub health: Vec<Health>,
    /// It is ready once its command has succeeded.
    pub is_job: bool,
    /// Its command is run again when it fails.
    pub restarts: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Upload {
    /// A file or folder within `environment/`; `None` is all of it.
    pub from: Option<RelativePath>,
    /// An absolute path.
    pub to: String,
    /// As a mount would, it hides what the image has there.
    pub replaces: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Health {
    pub command: Vec<String>,
    /// For one try.
    pub timeout_ms: u64,
    /// How long it may go on failing.
    pub within_ms: u64,
}

/// What becomes, in a grading, of the processes that were running when the agent stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Processes {
    /// The tests need none.
    Dropped,
    /// They are started again, and may not touch the tests or their reports.
    Watched,
    /// They are started again, and the reference solution's touch those too.
    Unwatched,
}
