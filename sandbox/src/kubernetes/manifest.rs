//! What the cluster is asked for.

use std::path::Path;

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::networking::v1::NetworkPolicy;
use serde_json::{Map, Value, json};

use crate::running::bash;
use crate::{Image, Limits, Spec};

pub(super) const POLICY: &str = "benchproof-deny-all";
/// A label on every Job and pod of ours, by which the policy selects.
pub(super) const NETWORK: &str = "benchproof/network";
pub(super) const OWNER: &str = "benchproof/owner";
pub(super) const CONTAINER: &str = "task";

/// Process 1. It ends after two minutes without a heartbeat, and the cluster then deletes the Job,
/// so a grader that dies leaves nothing. It waits on a pipe that never speaks, and never forks.
const AWAIT_HEARTBEATS: &str = "trap 'SECONDS=0' USR1; exec <> <(:)
while ((SECONDS < 120)); do read -r -t 5; done";
/// Commands must be able to run as root, which hides the image's own user, so a first container
/// tells who that is.
const TELL_USER: &str = r#"echo "$(id -u):$(id -g)" >/dev/termination-log"#;

#[derive(Clone, Copy)]
pub(super) enum Network {
    Closed,
    /// For the probe's own pods, which run none of the task's code.
    Open,
}

pub(super) fn deny_all() -> serde_json::Result<NetworkPolicy> {
    serde_json::from_value(json!({
        "metadata": {"name": POLICY},
        "spec": {
            "podSelector": {"matchLabels": {NETWORK: "closed"}},
            "policyTypes": ["Ingress", "Egress"],
        },
    }))
}

pub(super) fn job(
    image: &Image,
    spec: &Spec,
    network: Network,
    owner: &Path,
) -> serde_json::Result<Job> {
    let labels = json!({NETWORK: match network {
        Network::Closed => "closed",
        Network::Open => "open",
    }});
    // An image that is in no registry must be on the node, where its config digest names it.
    let (reference, pull) = match image.by_digest() {
        Some(reference) => (reference, "IfNotPresent"),
        None => (format!("sha256:{}", image.config), "Never"),
    };
    let container = |name: &str, script: &str, user: Option<u32>| {
        json!({
            "name": name,
            "image": reference,
            "imagePullPolicy": pull,
            // Kubernetes expands `$(NAME)`, and reads `$$` as `$`.
            "command": bash(&script.replace('$', "$$"), &[]),
            "workingDir": spec.workdir,
            "resources": {"limits": quantities(spec.limits)},
            "securityContext": {
                "runAsUser": user,
                "runAsGroup": user,
                "allowPrivilegeEscalation": false,
                "capabilities": {"drop": ["NET_RAW"]},
                "seccompProfile": {"type": "RuntimeDefault"},
            },
        })
    };
    let deadline = spec.start_timeout.saturating_add(spec.lifetime).as_secs();
    serde_json::from_value(json!({
        "metadata": {
            "generateName": "benchproof-",
            "labels": labels,
            "annotations": {OWNER: owner.to_string_lossy()},
        },
        "spec": {
            // A replacement pod would have none of the session's files. The caller tries again.
            "backoffLimit": 0,
            "activeDeadlineSeconds": deadline.clamp(1, i32::MAX.unsigned_abs().into()),
            "ttlSecondsAfterFinished": 60,
            "template": {
                "metadata": {"labels": labels},
                "spec": {
                    "restartPolicy": "Never",
                    "automountServiceAccountToken": false,
                    "enableServiceLinks": false,
                    "terminationGracePeriodSeconds": 1,
                    "dnsPolicy": "None",
                    "dnsConfig": {"nameservers": ["127.0.0.1"]},
                    "nodeSelector": {"kubernetes.io/arch": image.platform.split('/').nth(1)},
                    "initContainers": [container("user", TELL_USER, None)],
                    "containers": [container(CONTAINER, AWAIT_HEARTBEATS, Some(0))],
                },
            },
        },
    }))
}

/// A limit with no request is also the request, so the scheduler reserves all of it.
fn quantities(limits: Limits) -> Map<String, Value> {
    let asked = [
        ("cpu", limits.milli_cpus, "m"),
        ("memory", limits.memory_mb, "Mi"),
        ("ephemeral-storage", limits.storage_mb, "Mi"),
    ];
    let written = |(name, amount, unit): (&str, Option<u64>, &str)| {
        Some((name.to_owned(), format!("{}{unit}", amount?).into()))
    };
    asked.into_iter().filter_map(written).collect()
}
