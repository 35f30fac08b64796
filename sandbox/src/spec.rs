use std::collections::BTreeMap;
use std::time::Duration;

use benchproof_objects::Files;

use crate::Image;

/// What a session's files start as.
#[derive(Clone, Debug)]
pub enum Root {
    Image(Image),
    /// The host's read-only /usr, with these files at /environment. Their setup.sh, if there is
    /// one, is run there first.
    Host(Files),
}

impl Root {
    pub fn image(&self) -> Option<&Image> {
        if let Self::Image(image) = self { Some(image) } else { None }
    }
}

/// `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    pub milli_cpus: Option<u64>,
    pub memory_mb: Option<u64>,
    pub storage_mb: Option<u64>,
    pub processes: Option<u64>,
}

/// The kernel's default period for CPU quotas.
pub(crate) const CPU_PERIOD_MICROS: i64 = 100_000;

pub(crate) fn scaled(count: u64, unit: i64) -> i64 {
    i64::try_from(count).unwrap_or(i64::MAX).saturating_mul(unit)
}

impl Limits {
    pub(crate) fn cpu_quota_micros(self) -> Option<i64> {
        self.milli_cpus.map(|milli_cpus| scaled(milli_cpus, CPU_PERIOD_MICROS / 1000))
    }

    pub(crate) fn memory_bytes(self) -> Option<i64> {
        self.memory_mb.map(|megabytes| scaled(megabytes, 1 << 20))
    }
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
    /// By default the image's.
    pub user: Option<String>,
    /// How long setup.sh, or a pod's wait for a node, may take.
    pub start_timeout: Duration,
    /// After this long, a cluster ends the session even if this process has died.
    pub lifetime: Duration,
    /// If not, Docker does without bash in the image, and only plain commands can be run.
    pub needs_shell: bool,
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
            needs_shell: true,
        }
    }
}
