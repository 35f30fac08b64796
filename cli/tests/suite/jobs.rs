//! `seal` of a whole job, in the layout that Harbor 0.26 writes. `.ci/wheel` has the real Harbor.

use serde_json::{Value, json};

use crate::support::{User, assert_says};

/// The reference solution's patch.
fn fix(user: &User) -> String {
    user.ok(&["run", "tasks/patched", "--agent", "oracle", "-o", "oracle.bundle"]);
    let bundle =
        benchproof_store::read_bundle(std::fs::File::open(user.path("oracle.bundle")).unwrap())
            .unwrap();
    let is_patch = |bytes: &[u8]| bytes.starts_with(b"diff --git a/count.sh");
    let mut blobs = bundle.objects.iter().map(|(_, bytes)| bytes);
    String::from_utf8(blobs.find(|it| is_patch(it)).unwrap().to_vec()).unwrap()
}

fn trial(user: &User, name: &str, task: &str, reward: f64, patch: Option<&str>) {
    let result = json!({
        "id": name, "task_name": task, "task_id": {"path": format!("tasks/{task}")},
        "agent_info": {"name": "terminus-2", "version": "2.0.0", "model_info": {"name": "m"}},
        "verifier_result": {"rewards": {"reward": reward}},
    });
    let digest = user.json(&["task", "id", &format!("tasks/{task}")])[0]["harbor"].clone();
    let lock = json!({"task": {"digest": format!("sha256:{}", digest.as_str().unwrap())}});
    user.write(&format!("job/{name}/result.json"), result.to_string());
    user.write(&format!("job/{name}/lock.json"), lock.to_string());
    user.write(&format!("job/{name}/verifier/test-stdout.txt"), "the tests expect 2");
    patch.inspect(|it| user.write(&format!("job/{name}/artifacts/logs/artifacts/model.patch"), it));
}

/// Of the task with a patch: a pass, a failure that left nothing, and a pass that is none.
pub(crate) fn with_job() -> User {
    let user = User::new();
    user.ok(&["task", "new", "tasks/patched", "--form", "artifacts"]);
    user.ok(&["task", "new", "tasks/stateful"]);
    trial(&user, "a", "patched", 1.0, Some(&fix(&user)));
    trial(&user, "b", "patched", 0.0, None);
    trial(&user, "c", "patched", 1.0, Some(""));
    trial(&user, "d", "stateful", 1.0, None);
    user
}

fn rows(user: &User, tier: &str) -> Value {
    let board = user.json(&["board", "--tier", tier]);
    board["rows"].as_array().unwrap().iter().map(|it| json!([it["samples"], it["iq"]])).collect()
}

#[test]
fn a_job_is_regraded_where_it_can_be_and_reported_where_not_and_only_once() {
    let user = with_job();
    let said = user.ok(&["seal", "job", "--benchmark", "b"]);
    assert_says(&said, "3 trials sealed");
    assert_says(&said, "job/c: the job says 1, and the regrade 0");
    assert_says(&said, "1 trial only reported: the tests ran in the agent's container");
    assert_eq!(said.matches("the job says").count(), 1, "{said}");
    let entries = user.json(&["log"]);

    let again = user.json(&["seal", "job", "--task", "tasks", "--benchmark", "b"]);
    let regraded = again["sealed"].as_array().unwrap().iter().map(|it| it["regraded"].clone());
    assert_eq!(Value::from_iter(regraded), json!([1.0, 0.0, 0.0]));
    assert_eq!(user.json(&["log"]), entries);
    assert_eq!(rows(&user, "reported"), json!([[1, "150"]]));
    user.ok(&["publish", "public"]);
    User::new().ok(&[
        "verify",
        user.path("public").to_str().unwrap(),
        "--trust",
        user.ok(&["trust"]).trim(),
        "--rescore",
    ]);
}

#[test]
fn with_a_folder_it_writes_bundles_and_needs_no_store() {
    let user = with_job();
    assert_says(&user.ok(&["seal", "job", "-o", "bundles"]), "1 trial left out");
    assert!(!user.path("home/store").exists());
    user.ok(&["init"]);
    user.ok(&["task", "add", "tasks/patched", "--benchmark", "b", "--skip-self-check"]);
    assert_eq!(user.json(&["push", "bundles"]).as_array().unwrap().len(), 3);
    assert_says(&user.fails(2, &["seal", "tasks", "-o", "none"]), "no trial that can be read");
}

#[test]
fn a_tasks_trials_are_sealed_all_or_none() {
    let user = with_job();
    trial(&user, "e", "patched", 1.0, None);
    let said = user.fails(2, &["seal", "job", "-o", "bundles"]);
    assert_says(&said, "4 trials left out: job/e cannot be sealed: its artifacts/ holds none");
    assert_eq!(user.path("bundles").read_dir().unwrap().count(), 0);

    std::fs::remove_dir_all(user.path("job/e")).unwrap();
    user.write("tasks/patched/instruction.md", "Another task.");
    let said = user.ok(&["seal", "job", "--benchmark", "b"]);
    assert_says(&said, "3 trials only reported: tasks/patched has changed since the job ran it");
    assert_eq!(rows(&user, "reported")[0][0], 4);
}

#[test]
fn withheld_it_keeps_the_tests_output_of_reported_trials_out_too() {
    let user = with_job();
    user.ok(&["seal", "job", "--benchmark", "b", "--withhold"]);
    user.ok(&["seal", "job", "--benchmark", "b"]);
    user.ok(&["seal", "job", "-o", "bundles", "--withhold"]);
    user.ok(&["push", "bundles"]);
    let kinds = user.json(&["log", "-n", "100"]).to_string();
    assert_eq!(kinds.matches(r#""submission""#).count(), 3, "{kinds}");
    let output = benchproof_objects::Id::of(b"the tests expect 2").to_string();
    user.fails(2, &["store", "cat", &output]);

    let open = with_job();
    open.ok(&["seal", "job", "--benchmark", "b"]);
    open.ok(&["store", "cat", &output]);
    trial(&open, "later", "patched", 0.0, None);
    open.ok(&["seal", "job", "--benchmark", "b", "--withhold"]);
    let kinds = open.json(&["log"]).to_string();
    assert_eq!(kinds.matches(r#""submission""#).count(), 4, "only the new trial enters");
}
