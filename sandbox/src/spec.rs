use std::collections::BTreeMap;
use std::time::Duration;

use benchproof_store::Files;

use crate::Image;

/// What a session's files start as.
#[derive(Clone, Debug)]
pub enum Root {
    Image(Image),
    /// The host's read-only /usr, with these files at /environment. Their setup.sh, if there is
    /// one, is run there first.
    Host(Files),
}

/// `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    pub milli_cpus: Option<u64>,
    pub memory_mb: Option<u64>,
    pub storage_mb: Option<u64>,
    pub processes: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resources {
    pub milli_cpus: u64,
    pub memory_mb: u64,
}

/// How to start a session.
#[derive(Clone, Debug)]
pub struct Spec {
    pub root: Root,
    pub limits: Limits,
    /// For every command, on top of the image's own.
    pub env: BTreeMap<String, String>,
    /// By default the image's, or /app on the host.
    pub workdir: Option<String>,
    /// By default the image's. The built-in sandbox has only root.
    pub user: Option<String>,
    /// How long setup.sh, or a pod's wait for a node, may take.
    pub start_timeout: Duration,
    /// After this long, a cluster ends the session even if this process has died.
    pub lifetime: Duration,
}

impl Spec {
    pub fn new(root: Root) -> Self {
        Self {
            root,
            limits: Limits::default(),
            env: BTreeMap::new(),
            workdir: None,
            user: None,
            start_timeout: Duration::from_secs(30 * 60),
            lifetime: Duration::from_secs(6 * 60 * 60),
        }
    }
}
