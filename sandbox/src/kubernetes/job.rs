//! From a Job to a running pod.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::{ContainerState, Pod};
use kube::ResourceExt;
use kube::api::{ListParams, PostParams};

use super::Namespace;
use super::manifest::{self, Network};
use super::pod::RunningPod;
use crate::owner::Owner;
use crate::session::unless_root;
use crate::{Error, Image, Kind, Limits, Result, Session, Spec};

const FIRST_POLL: Duration = Duration::from_millis(250);
const SLOWEST_POLL: Duration = Duration::from_secs(5);
const NO_IMAGE: [&str; 3] = ["ErrImageNeverPull", "ImagePullBackOff", "InvalidImageName"];

/// Deletes the Job when dropped.
pub(super) struct OwnedJob {
    pub(super) namespace: Namespace,
    name: String,
    owner: Owner,
}

impl Drop for OwnedJob {
    fn drop(&mut self) {
        if self.namespace.delete(&self.name).is_err() {
            self.owner.abandon();
        }
    }
}

/// A session whose network has not been probed, and its pod's address.
pub(super) fn start(
    namespace: &Namespace,
    image: &Image,
    spec: &Spec,
    network: Network,
) -> Result<(Session, String)> {
    let (owner, action) = (Owner::new(Kind::Kubernetes)?, "create a Job");
    let manifest =
        manifest::job(image, spec, network, owner.path()).map_err(Error::during(action))?;
    let created = namespace.call(action, namespace.jobs.create(&PostParams::default(), &manifest));
    let job = OwnedJob { namespace: namespace.clone(), name: created?.name_any(), owner };
    let pod = job.await_pod(image, spec.start_timeout)?;
    let image_user = states(&pod).find_map(|state| state.terminated.as_ref()?.message.as_deref());
    let session = Session {
        kind: Kind::Kubernetes,
        // A limit on processes is the node's setting, which a pod can neither choose nor see.
        enforced: Limits { processes: None, ..spec.limits },
        network_closed: false,
        env: spec.env.clone(),
        workdir: None,
        has_helper: false.into(),
        is_on_host: false,
        lacks_users: false,
        user: unless_root(spec.user.as_deref().or(image_user.map(str::trim))),
        backend: Arc::new(RunningPod::new(job, pod.name_any(), spec.limits.memory_mb.is_some())),
    };
    Ok((session, pod.status.and_then(|status| status.pod_ip).unwrap_or_default()))
}

pub(super) fn states(pod: &Pod) -> impl Iterator<Item = &ContainerState> {
    let lists =
        pod.status.iter().flat_map(|it| [&it.init_container_statuses, &it.container_statuses]);
    lists.flatten().flatten().filter_map(|container| container.state.as_ref())
}

pub(super) fn phase(pod: &Pod) -> &str {
    match &pod.status {
        _ if pod.metadata.deletion_timestamp.is_some() => "Deleted",
        status => status.as_ref().and_then(|status| status.phase.as_deref()).unwrap_or("Pending"),
    }
}

/// All that the cluster says of a pod's trouble.
pub(super) fn explain(pod: &Pod) -> String {
    let status = pod.status.clone().unwrap_or_default();
    let conditions = status.conditions.into_iter().flatten().map(|condition| condition.message);
    let containers = states(pod).flat_map(|state| {
        let waiting = state.waiting.as_ref().and_then(|waiting| waiting.message.clone());
        let failed = state.terminated.as_ref().filter(|ended| ended.exit_code != 0);
        [waiting, failed.and_then(|ended| ended.message.clone().or(ended.reason.clone()))]
    });
    let said = [Some(format!("its pod is {}", phase(pod))), status.message].into_iter();
    said.chain(containers).chain(conditions).flatten().collect::<Vec<_>>().join("; ")
}

impl OwnedJob {
    fn await_pod(&self, image: &Image, limit: Duration) -> Result<Pod> {
        let (namespace, action) = (&self.namespace, format!("start the Job {}", self.name));
        let selector = ListParams::default().labels(&format!("job-name={}", self.name));
        let (started, mut seen) = (Instant::now(), false);
        loop {
            thread::sleep((started.elapsed() / 10).clamp(FIRST_POLL, SLOWEST_POLL));
            let pod = namespace.call(&action, namespace.pods.list(&selector))?.items.pop();
            let in_time = started.elapsed() < limit;
            let trouble = match pod {
                Some(pod) if phase(&pod) == "Running" => return Ok(pod),
                Some(pod) if lacks_image(&pod) => {
                    let (name, reason) = (image.name.clone(), explain(&pod));
                    return Err(Error::MissingImage { name, reason });
                }
                Some(pod) if phase(&pod) == "Pending" && in_time => {
                    seen = true;
                    continue;
                }
                Some(pod) => explain(&pod),
                None if seen => "its pod was deleted".to_owned(),
                None if in_time && !self.has_ended()? => continue,
                None => "it has no pod; `kubectl get events` says why".to_owned(),
            };
            return Err(Error::during(action)(trouble));
        }
    }

    fn has_ended(&self) -> Result<bool> {
        let job = self.namespace.call("read a Job", self.namespace.jobs.get_opt(&self.name))?;
        Ok(job.is_none_or(|job| job.status.and_then(|status| status.failed) > Some(0)))
    }
}

fn lacks_image(pod: &Pod) -> bool {
    let mut reasons = states(pod).filter_map(|state| state.waiting.as_ref()?.reason.as_deref());
    reasons.any(|reason| NO_IMAGE.contains(&reason))
}
