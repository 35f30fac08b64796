//! For a cluster that enforces no NetworkPolicy, and whose one node is this machine.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use serde_json::Value;

use super::{Operator, host};
use crate::support::{User, assert_says, checkout, exits, printed};

const JOBS: &str = "--namespace=benchproof-jobs";

/// Applies the manifests, and writes a kubeconfig with only the grader's account.
fn restricted_account(user: &User) -> String {
    let manifest = |name| checkout(&format!("deploy/{name}.yaml")).display().to_string();
    host("kubectl", &["apply", "--filename", &manifest("grading")]);
    for name in ["hub", "grader"] {
        let strictly = ["apply", "--dry-run=server", "--warnings-as-errors", "--filename"];
        host("kubectl", &[&strictly[..], &[&manifest(name)]].concat());
    }
    let token = host("kubectl", &["create", "token", "grader", "--namespace=benchproof"]);
    let config = host("kubectl", &["config", "view", "--minify", "--flatten", "--output=json"]);
    let mut config: Value = serde_json::from_str(&config).unwrap();
    config["users"][0]["user"] = serde_json::json!({"token": token});
    user.write("kubeconfig", config.to_string());
    user.path("kubeconfig").display().to_string()
}

fn grade(user: &User, account: &str, flags: &[&str]) -> Command {
    let mut command = user.command(&["grade", "--sandbox=kubernetes", "--workers=3"]);
    command.arg("--kube-namespace=benchproof-jobs").args(flags).env("KUBECONFIG", account);
    command
}

fn grading_pods() -> Vec<String> {
    let which = ["--selector=benchproof/network=closed", "--field-selector=status.phase=Running"];
    let listed = host("kubectl", &[&["get", "pods", JOBS, "--output=name"], &which[..]].concat());
    listed.lines().map(str::to_owned).collect()
}

fn grades(user: &User) -> Vec<String> {
    let log = user.json(&["log"]);
    let grades = log.as_array().unwrap().iter().filter(|entry| entry["kind"] == "grade");
    grades.map(|entry| entry["id"].as_str().unwrap().to_owned()).collect()
}

/// Each grade's outcome by its derivation, of which there must be no two.
fn outcomes(user: &User, engine: &str) -> BTreeMap<String, Value> {
    let mut outcomes = BTreeMap::new();
    for id in grades(user) {
        let record: Value = serde_json::from_str(&user.ok(&["store", "cat", &id])).unwrap();
        let grade = &record["body"];
        assert_eq!(grade["sandbox"]["engine"], engine, "{record}");
        let closed = grade["sandbox"]["enforced"].as_array().unwrap().contains(&"network".into());
        assert_eq!(closed, engine == "docker");
        assert_eq!(
            outcomes.insert(grade["derivation"].to_string(), grade["outcome"].clone()),
            None
        );
    }
    outcomes
}

#[track_caller]
fn wait_for<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let mut tries = (0..600).inspect(|_| thread::sleep(Duration::from_millis(300)));
    tries.find_map(|_| look()).expect("it did not happen in three minutes")
}

#[test]
#[ignore = "needs Kubernetes and Docker"]
fn a_cluster_grades_as_docker_does_through_a_lost_pod_and_a_killed_grader() {
    let operator = Operator::new("cluster");
    let user = &operator.user;
    // Slow enough for its pod to be deleted while its tests run.
    operator.submit("solution", "open('/tmp/slow', 'w'); import time; time.sleep(5)");
    for number in 0..17 {
        operator.submit(["solution", "environment/app"][number % 2], &format!("# {number}"));
    }
    let hog = operator.submit("solution", "hog = b'x' * (1 << 30)");
    let sleeper = operator.submit("solution", "import time; time.sleep(4000)");

    let in_docker = User::new();
    let copy = [user.path("home"), in_docker.path("home")].map(|path| path.display().to_string());
    host("cp", &["-r", &copy[0], &copy[1]]);
    let rows = in_docker.json(&["grade", "--sandbox=docker", "--workers=3"]);
    let rows = rows.as_array().unwrap();
    assert_eq!(rows.iter().filter(|row| row["reward"] == "1").count(), 10);
    for (submission, cause) in [(hog, "out_of_memory"), (sleeper, "timeout")] {
        let row = rows.iter().find(|row| row["submission"] == submission).unwrap();
        assert_eq!([&row["outcome"], &row["reward"], &row["cause"]], ["scored", "0", cause]);
    }

    user.ok(&["image", "save", "-o", "image.tar"]);
    host(
        "ctr",
        &["--namespace=k8s.io", "images", "import", user.path("image.tar").to_str().unwrap()],
    );
    let account = restricted_account(user);
    assert_says(&printed(&exits(3, &mut grade(user, &account, &[]))), "--allow-open-network");
    assert_eq!(grades(user), [""; 0]);

    let mut first = grade(user, &account, &["--allow-open-network"]);
    let mut first = first.stdout(Stdio::null()).spawn().unwrap();
    let is_slow = |pod: &String| {
        let look =
            Command::new("kubectl").args(["exec", JOBS, pod, "--", "ls", "/tmp/slow"]).output();
        look.unwrap().status.success()
    };
    let slow = wait_for(|| grading_pods().into_iter().find(is_slow));
    host("kubectl", &["delete", JOBS, &slow]);
    wait_for(|| (grades(user).len() >= 6 && grading_pods().len() >= 2).then_some(()));
    first.kill().unwrap();
    first.wait().unwrap();
    assert!(grades(user).len() < 20);
    assert_ne!(host("kubectl", &["get", "jobs", JOBS, "--output=name"]), "");

    exits(0, &mut grade(user, &account, &["--allow-open-network"]));
    let in_cluster = outcomes(user, "kubernetes");
    assert_eq!(in_cluster.len(), 20);
    assert_eq!(in_cluster, outcomes(&in_docker, "docker"));
    assert_eq!(host("kubectl", &["get", "jobs", JOBS, "--output=name"]), "");
    assert_eq!(user.json(&["verify", "home/store", "--trust", "trust.txt"])["ok"], true);
}
