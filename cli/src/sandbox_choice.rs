//! The `--sandbox` flag.

use std::sync::OnceLock;

use benchproof_sandbox::{ClusterOptions, FileSource, Kind, Sandbox, has_engine};

use crate::depot::depot;

/// Each sandbox is reached when it is first needed, and once.
#[derive(clap::Args, Default)]
pub(crate) struct SandboxChoice {
    /// Where code runs [default: docker for a task with an image, if there is an engine; else builtin]
    #[arg(long, global = true, value_enum, env = "BENCHPROOF_SANDBOX", hide_env_values = true)]
    sandbox: Option<Choice>,
    /// With builtin: what the files start as [default: an image that the log pins; else the host's
    /// programs, if the task has a setup.sh; else its image]
    #[arg(long, global = true, value_enum, value_name = "FROM")]
    files: Option<Files>,
    /// With kubernetes: the namespace for the Jobs [default: the current context's]
    #[arg(long, global = true, value_name = "NAME")]
    kube_namespace: Option<String>,
    /// With kubernetes: go on even if pods are not cut off from the network. Each grade records it
    #[arg(long, global = true)]
    allow_open_network: bool,
    #[arg(skip)]
    opened: [OnceLock<Box<dyn Sandbox>>; 3],
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Files {
    Image,
    Host,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Choice {
    Builtin,
    Docker,
    Kubernetes,
}

impl SandboxChoice {
    /// The one that was asked for, or else `usual`.
    pub(crate) fn kind(&self, usual: Kind) -> Kind {
        match self.sandbox {
            None => usual,
            Some(Choice::Builtin) => Kind::Builtin,
            Some(Choice::Docker) => Kind::Docker,
            Some(Choice::Kubernetes) => Kind::Kubernetes,
        }
    }

    /// With no engine at hand, the built-in sandbox stands in for Docker.
    fn engine_and_files(&self, kind: Kind) -> (Kind, FileSource) {
        let asked = self.files.map(|it| match it {
            Files::Image => FileSource::Image,
            Files::Host => FileSource::Host,
        });
        let is_unasked =
            kind == Kind::Docker && self.sandbox.is_none() && cfg!(target_os = "linux");
        match is_unasked && (asked == Some(FileSource::Host) || !has_engine()) {
            true => (Kind::Builtin, asked.unwrap_or(FileSource::Image)),
            false => (kind, asked.unwrap_or(FileSource::Either)),
        }
    }

    pub(crate) fn open(&self, usual: Kind) -> benchproof_sandbox::Result<&dyn Sandbox> {
        // Only Linux has the built-in sandbox.
        let kind = self.kind(if cfg!(target_os = "linux") { usual } else { Kind::Docker });
        let opened = &self.opened[kind as usize];
        if let Some(sandbox) = opened.get() {
            return Ok(sandbox.as_ref());
        }
        let (namespace, allow_open_network) =
            (self.kube_namespace.clone(), self.allow_open_network);
        let sandbox = match kind {
            Kind::Kubernetes => {
                benchproof_sandbox::open_cluster(&ClusterOptions { namespace, allow_open_network })?
            }
            _ if namespace.is_some() || allow_open_network => {
                return Err(benchproof_sandbox::Error::BadRequest {
                    what: "the sandbox",
                    value: kind.to_string(),
                    reason: "--kube-namespace and --allow-open-network need --sandbox kubernetes",
                });
            }
            _ => {
                let (kind, files) = self.engine_and_files(kind);
                benchproof_sandbox::open(kind, depot(), files)?
            }
        };
        Ok(opened.get_or_init(|| sandbox).as_ref())
    }
}
