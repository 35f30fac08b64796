//! The `--sandbox` flag.

use std::sync::OnceLock;

use benchproof_sandbox::{ClusterOptions, Kind, Sandbox};

/// Each sandbox is reached when it is first needed, and once.
#[derive(clap::Args, Default)]
pub(crate) struct SandboxChoice {
    /// Where code runs [default: docker for a task with an image, else builtin]
    #[arg(long, global = true, value_enum, env = "BENCHPROOF_SANDBOX", hide_env_values = true)]
    sandbox: Option<Choice>,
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

    pub(crate) fn open(&self, usual: Kind) -> benchproof_sandbox::Result<&dyn Sandbox> {
        let kind = self.kind(usual);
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
            _ => benchproof_sandbox::open(kind)?,
        };
        Ok(opened.get_or_init(|| sandbox).as_ref())
    }
}
