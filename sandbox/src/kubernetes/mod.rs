//! Each session is a Job. Kubernetes decides where and when it runs.

mod job;
mod manifest;
mod pod;
mod probe;

use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::networking::v1::NetworkPolicy;
use kube::api::{DeleteParams, ListParams, PostParams};
use kube::{Api, Client, ResourceExt};
use manifest::Network;
use tokio::runtime::Handle;

use crate::error::Cause;
use crate::owner::{self, Life};
use crate::{Error, Image, Kind, Result, Root, Sandbox, Session, Spec, runtime};

const ADVICE: &str = "set KUBECONFIG, and give the account the role in deploy/grading.yaml";
const REQUEST_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Default)]
pub struct ClusterOptions {
    /// Where the Jobs go. By default, the namespace of the current context or account.
    pub namespace: Option<String>,
    /// Go on when the network cannot be shown to be closed. Each session then says so.
    pub allow_open_network: bool,
}

#[derive(Clone)]
struct Namespace {
    jobs: Api<Job>,
    pods: Api<Pod>,
    runtime: Handle,
}

pub(crate) struct Cluster {
    namespace: Namespace,
    allow_open_network: bool,
    probe: Mutex<probe::State>,
}

async fn within_limit<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, Cause> {
    Ok(tokio::time::timeout(REQUEST_LIMIT, request).await??)
}

impl Namespace {
    fn call<T>(&self, action: &str, request: impl Future<Output = kube::Result<T>>) -> Result<T> {
        self.runtime.block_on(within_limit(request)).map_err(Error::during(action))
    }

    fn delete(&self, job: &str) -> Result<()> {
        // Without a policy, a Job's pod would be left running.
        let options = DeleteParams::background();
        self.call(&format!("delete the Job {job}"), self.jobs.delete_opt(job, &options)).map(drop)
    }
}

impl Cluster {
    pub(crate) fn connect(options: &ClusterOptions) -> Result<Self> {
        let runtime = runtime::handle()?;
        let connected = runtime.block_on(within_limit(async {
            let client = Client::try_default().await?;
            let name = options.namespace.as_deref().unwrap_or(client.default_namespace());
            ensure_policy(Api::namespaced(client.clone(), name)).await?;
            Ok((Api::namespaced(client.clone(), name), Api::namespaced(client.clone(), name)))
        }));
        let (jobs, pods) = connected.map_err(|source| Error::Unavailable {
            kind: Kind::Kubernetes,
            advice: ADVICE,
            source,
        })?;
        Ok(Self {
            namespace: Namespace { jobs, pods, runtime },
            allow_open_network: options.allow_open_network,
            probe: Mutex::default(),
        })
    }
}

/// An account that may not create the policy needs it to be there already.
async fn ensure_policy(policies: Api<NetworkPolicy>) -> kube::Result<()> {
    if policies.get_opt(manifest::POLICY).await?.is_some() {
        return Ok(());
    }
    let policy = manifest::deny_all().map_err(kube::Error::SerdeError)?;
    match policies.create(&PostParams::default(), &policy).await {
        Err(kube::Error::Api(status)) if status.is_already_exists() => Ok(()),
        created => created.map(drop),
    }
}

impl Sandbox for Cluster {
    fn kind(&self) -> Kind {
        Kind::Kubernetes
    }

    fn start(&self, spec: &Spec) -> Result<Session> {
        let Root::Image(image) = &spec.root else {
            return Err(Error::unsupported(Kind::Kubernetes, "run a task that has no image"));
        };
        // The probe's pods come first, as the task's could take the last room for them.
        let listener = self.unless_allowed(self.listener(image, spec))?;
        let (mut session, _) = job::start(&self.namespace, image, spec, Network::Closed)?;
        if let Some(listener) = listener {
            session.network_closed =
                self.unless_allowed(listener.prove_closed(&session))?.is_some();
        }
        Ok(session)
    }

    /// Each node pulls for itself, so a missing image shows only when a session starts.
    fn fetch(&self, _image: &Image) -> Result<()> {
        Ok(())
    }

    fn resources(&self) -> Result<crate::Resources> {
        Err(Error::unsupported(Kind::Kubernetes, "tell its size: give --workers a number"))
    }

    fn cleanup(&self) -> Result<Vec<String>> {
        let (namespace, ours) = (&self.namespace, ListParams::default().labels(manifest::NETWORK));
        let mut removed = Vec::new();
        for job in namespace.call("list Jobs", namespace.jobs.list_metadata(&ours))? {
            let Some(folder) = job.annotations().get(manifest::OWNER).map(Path::new) else {
                continue;
            };
            // The Jobs of a process that died elsewhere end by themselves, for lack of a heartbeat.
            if owner::life(folder) == Life::Dead {
                namespace.delete(&job.name_any())?;
                owner::forget(folder);
                removed.push(format!("Job {}", job.name_any()));
            }
        }
        Ok(removed)
    }
}
