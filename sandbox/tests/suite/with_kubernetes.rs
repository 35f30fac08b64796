//! For a cluster that enforces no NetworkPolicy, and whose one node is this machine.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Duration;

use benchproof_rules::records::Restriction;
use benchproof_sandbox::{
    ClusterOptions, Command, Error, Image, Root, Sandbox, Spec, open_cluster,
};
use serde_json::Value;

use crate::subject::{BASE_IMAGE, Subject, host, sh};
use crate::{leftovers, limits};

fn cluster(options: &ClusterOptions) -> Arc<dyn Sandbox> {
    assert!(std::env::var_os("KUBECONFIG").is_some(), "set KUBECONFIG to a test cluster");
    open_cluster(options).unwrap().into()
}

/// The image as the node has it, which is where `docker save` put it.
fn base_image() -> Image {
    let images = host("ctr", &["--namespace=k8s.io", "images", "list"]);
    let line = images.lines().find(|line| line.contains(BASE_IMAGE)).unwrap();
    let columns: Vec<_> = line.split_whitespace().collect();
    let manifest = host("ctr", &["--namespace=k8s.io", "content", "get", columns[2]]);
    let manifest: Value = serde_json::from_str(&manifest).unwrap();
    Image {
        name: BASE_IMAGE.into(),
        platform: columns[5].into(),
        config: manifest["config"]["digest"].as_str().unwrap().replace("sha256:", ""),
        layers: Vec::new(),
        registry_digest: None,
    }
}

/// Shared, so that the network is found open only once.
fn kubernetes() -> Subject {
    static CLUSTER: LazyLock<Arc<dyn Sandbox>> =
        LazyLock::new(|| cluster(&ClusterOptions { allow_open_network: true, namespace: None }));
    Subject { sandbox: CLUSTER.clone(), root: Root::Image(base_image()) }
}

fn strict(namespace: &str) -> Subject {
    host("kubectl", &["create", "namespace", namespace]);
    let options = ClusterOptions { namespace: Some(namespace.into()), allow_open_network: false };
    Subject { sandbox: cluster(&options), root: Root::Image(base_image()) }
}

scenarios!(kubernetes(), ignore = "needs Kubernetes");

#[test]
#[ignore = "needs Kubernetes"]
fn limits_are_enforced() {
    limits::a_memory_kill_is_told_from_other_kills(&kubernetes());
    limits::cpu_time_is_rationed(&kubernetes());
}

#[test]
#[ignore = "needs Kubernetes"]
fn a_killed_process_leaves_nothing() {
    leftovers::cleanup_takes_only_the_dead(&kubernetes(), "echo $HOSTNAME", |pod| {
        host("kubectl", &["get", "pods", "--output=name"]).contains(pod)
    });
}

#[test]
#[ignore = "needs Kubernetes"]
fn an_open_network_is_refused_or_recorded() {
    let subject = strict("refusing");
    let error = subject.sandbox.start(&subject.spec()).err().unwrap();
    assert!(format!("{error:?}").contains("deny-all policy reached"), "{error:?}");
    drop(subject);
    assert_eq!(host("kubectl", &["get", "jobs", "--namespace=refusing", "--output=name"]), "");
    assert!(!kubernetes().start().used(None).enforced.contains(&Restriction::Network));
}

/// Stands in for a network plugin: it cuts the cable of each pod that the policy selects.
const ENFORCE: &str = r#"
selector=$(kubectl get networkpolicy -n enforcing -o jsonpath='{.items[0].spec.podSelector.matchLabels}' | tr -d '{}"' | tr : =)
for address in $(kubectl get pods -n enforcing -l "$selector" -o jsonpath='{.items[*].status.podIP}'); do
  for namespace in $(ls /var/run/netns); do
    if ip -n "$namespace" address | grep -qF "inet $address/"; then ip -n "$namespace" link set eth0 down; fi
  done
done"#;

#[test]
#[ignore = "needs Kubernetes"]
fn a_closed_network_is_proved_and_recorded() {
    let (subject, done) = (strict("enforcing"), AtomicBool::new(false));
    let session = thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                host("bash", &["-c", ENFORCE]);
                thread::sleep(Duration::from_secs(1));
            }
        });
        let session = subject.sandbox.start(&subject.spec());
        done.store(true, Ordering::Relaxed);
        session.unwrap()
    });
    assert!(session.used(None).enforced.contains(&Restriction::Network));
}

#[test]
#[ignore = "needs Kubernetes"]
fn a_pod_has_no_token_runs_as_the_tasks_user_and_its_loss_is_not_the_tasks_failure() {
    let subject = kubernetes();
    let session = subject.sandbox.start(&Spec { user: Some("daemon".into()), ..subject.spec() });
    let session = session.unwrap();
    assert_eq!(
        sh(&session, "test ! -e /run/secrets && echo $(whoami) $HOME $PWD"),
        "daemon /usr/sbin /app\n"
    );
    let pod = sh(&session, "printf %s $HOSTNAME");
    let command = Command::bash("echo begun; sleep 4000").on_stdout(move |_| {
        host("kubectl", &["delete", "pod", "--wait=false", &pod]);
    });
    assert!(matches!(session.exec(&command), Err(Error::Environment { .. })));
}

#[test]
#[ignore = "needs Kubernetes"]
fn an_image_that_no_node_has_is_named() {
    let root = Root::Image(Image { config: "0".repeat(64), ..base_image() });
    let error = kubernetes().sandbox.start(&Spec::new(root)).err().unwrap();
    assert!(matches!(error, Error::MissingImage { .. }), "{error:?}");
}
