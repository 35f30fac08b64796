use std::fs;

use benchproof_objects::{Files, FilesLimit, Id, Source};
use benchproof_store::{FilesIo, Store};
use serde_json::{Value, json};

use crate::support::{User, assert_says, checkout};

/// Copies a bundled programming task to `folder`.
pub(crate) fn copy_task(user: &User, name: &str, folder: &str) {
    let bundled = checkout(&format!("tasks/programming/{name}"));
    let files = Files::read_folder(&bundled, FilesLimit::default()).unwrap();
    files.write_folder(&user.path(folder)).unwrap();
}

pub(crate) fn edit(user: &User, file: &str, from: &str, to: &str) {
    let text = fs::read_to_string(user.path(file)).unwrap();
    assert_says(&text, from);
    user.write(file, text.replace(from, to));
}

fn with_task() -> User {
    let user = User::operator();
    copy_task(&user, "prune-backups", "task");
    user
}

pub(crate) const ADD: [&str; 5] = ["task", "add", "task", "--benchmark", "b"];

fn add(user: &User, flags: &[&str]) -> Value {
    user.json(&[&ADD, flags].concat())[0].take()
}

fn log_size(user: &User) -> usize {
    user.json(&["log"]).as_array().unwrap().len()
}

#[test]
fn adding_again_changes_only_what_has_changed() {
    let user = with_task();
    assert_eq!(add(&user, &["--skip-self-check", "--withhold"])["self_check"], "skipped");
    let checked = add(&user, &[]);
    assert_eq!([&checked["status"], &checked["self_check"]], ["updated", "passed"]);
    let size = log_size(&user);
    assert_eq!(add(&user, &["--skip-self-check"])["id"], checked["id"]);
    assert_eq!(log_size(&user), size);

    user.write("task/tests/notes.txt", "new");
    assert_eq!(add(&user, &["--skip-self-check"])["changes"], json!(["the tests changed"]));
    assert_eq!(user.json(&["task", "list"])[0]["withheld"], true);

    user.ok(&["task", "retire", "benchproof/prune-backups", "--benchmark", "b"]);
    assert_eq!(user.json(&["task", "list"]), json!([]));
    assert_says(&user.fails(2, &["task", "retire", "prune-backups", "--benchmark", "b"]), "prune");
}

#[test]
fn the_self_check_says_which_tests_are_wrong() {
    let user = with_task();
    edit(&user, "task/solution/prune.sh", "exit 2", "exit 3");
    let said = user.fails(1, &ADD);
    assert_says(&said, "the reference solution must score 1");
    assert_says(&said, "failed (f2p): bad count");

    edit(&user, "task/solution/prune.sh", "exit 3", "exit 2");
    let solution = fs::read_to_string(user.path("task/solution/prune.sh")).unwrap();
    user.write("task/environment/app/prune.sh", solution + "# Solved already.\n");
    let said = user.fails(1, &ADD);
    assert_says(&said, "an empty answer must score 0");
    assert_says(&said, "passes already (f2p): bad count");
    assert_eq!(log_size(&user), 1);
}

#[test]
fn a_dataset_keeps_its_good_tasks() {
    let user = User::operator();
    for name in ["build-order", "cache-expiry", "prune-backups", "semver-precedence"] {
        copy_task(&user, name, &format!("task/{name}"));
    }
    copy_task(&user, "prune-backups", "task/twin");
    edit(&user, "task/build-order/task.toml", "cpus", "cores");
    edit(&user, "task/cache-expiry/task.toml", "cpus", "gpus");
    edit(&user, "task/semver-precedence/task.toml", "separate", "shared");
    let said = user.fails(2, &[&ADD[..], &["--skip-self-check"]].concat());
    for expected in ["`cores`", "environment.gpus", "prune-backups too", "3 of 5 tasks"] {
        assert_says(&said, expected);
    }
    let tasks = user.json(&["task", "list"]);
    assert_eq!([&tasks[0]["name"], &tasks[1]["name"]], ["prune-backups", "semver-precedence"]);
    assert_eq!([&tasks[1]["refusal"], &tasks[2]], [&Value::Null; 2]);

    edit(&user, "task/build-order/task.toml", "cores", "gpus");
    let counts = "3 of 5 tasks can be run and replayed\n     2  sandboxes have no GPU";
    assert_says(&user.ok(&["task", "id", "task"]), counts);
}

#[test]
fn a_new_task_of_each_form_passes_its_self_check() {
    for form in ["container", "artifacts"] {
        let user = User::operator();
        user.ok(&["task", "new", "task", "--form", form]);
        assert_eq!(add(&user, &[])["self_check"], "passed");
        assert_says(&user.fails(2, &["task", "new", "task"]), "not empty");
    }
}

#[test]
fn check_names_each_file_that_has_drifted() {
    let user = with_task();
    assert_says(&user.fails(1, &["task", "check", "task"]), "no such task");
    add(&user, &["--skip-self-check"]);
    let statement = || user.json(&["task", "id", "task"])[0]["statement"].take();
    assert_eq!(statement(), user.json(&["task", "list"])[0]["statement"]);

    edit(&user, "task/instruction.md", "\n", "\r\n");
    edit(&user, "task/tests/config.json", "bad count", "other");
    assert_says(&user.fails(0, &["task", "check", "task"]), "tests/config.json was changed");

    user.write("task/environment/hint.txt", "");
    edit(&user, "task/instruction.md", "Fix both", "Fix one");
    edit(&user, "task/task.toml", "600", "6000");
    let said = user.fails(1, &["task", "check", "task"]);
    for file in ["environment/hint.txt", "instruction.md", "task.toml (agent.timeout_sec)"] {
        assert_says(&said, file);
    }
}

#[test]
fn the_scorers_run_alone_and_succeed_whatever_the_reward() {
    let user = User::new();
    copy_task(&user, "build-order", "task");
    user.write("out/reports/graphs.xml", "<s><testcase classname='order' name='chain'/></s>");
    let config = "task/tests/config.json";
    let score = user.json(&["score", "tests", "--config", config, "--reports", "out"]);
    let keys = ["reward", "f2p_total", "f2p_passed", "p2p_total", "p2p_passed"];
    assert_eq!(json!(keys.map(|key| &score[key])), json!(["0", 3, 0, 2, 1]));

    user.write("truth", r#"{"edges": [{"a": "A", "b": "B"}, {"a": "B", "b": "C"}]}"#);
    user.write("answer", r#"{"edges": [{"a": "B", "b": "A"}]}"#);
    let edges = |answer| user.json(&["score", "edges", "--answer", answer, "--truth", "truth"]);
    assert_eq!(
        edges("answer"),
        json!({"tp": 1, "fp": 0, "fn": 1, "f1": "0.666667", "cause": null})
    );
    assert_eq!(edges("task/instruction.md")["f1"], "0");
    assert_says(
        &user.fails(2, &["score", "edges", "--answer", "answer", "--truth", config]),
        config,
    );
}

#[test]
fn a_puzzles_key_is_withheld_until_it_is_revealed() {
    let user = User::operator();
    let generate = ["task", "generate", "-o", "task", "--fragments", "3", "--name", "wall"];
    user.ok(&generate);
    assert_says(&user.fails(2, &generate), "exists already");
    assert_eq!(add(&user, &[])["self_check"], "passed");
    user.ok(&["run", "task/wall-1", "--agent", "oracle", "-o", "run.bundle"]);
    user.ok(&["push", "run.bundle"]);
    assert_eq!(user.json(&["grade"])[0]["reward"], "1");

    let key = fs::read(user.path("task/wall-1/tests/answer_key.json")).unwrap();
    let key = Id::of(&key);
    let is_public = || Store::open(user.path("home/store")).unwrap().contains(key).unwrap();
    let audit = || {
        user.ok(&["publish", "public"]);
        user.json(&["verify", "public", "--trust", "trust.txt", "--rescore"])
    };
    let hidden = audit();
    assert!(!is_public());
    user.ok(&["reveal", "wall-1", "--benchmark", "b"]);
    assert!(is_public());
    assert_eq!([&hidden["checked"]["rescored"], &audit()["checked"]["rescored"]], [0, 1]);
}

#[test]
fn tests_that_another_benchmark_hides_too_are_revealed_only_on_request() {
    let user = with_task();
    for benchmark in ["a", "b"] {
        user.ok(&[
            "task",
            "add",
            "task",
            "--benchmark",
            benchmark,
            "--withhold",
            "--skip-self-check",
        ]);
    }
    assert_says(
        &user.fails(2, &["reveal", "--benchmark", "a"]),
        "in b, and would be open there too",
    );
    assert_eq!(user.json(&["log", "--kind", "reveal"]), json!([]));
    user.ok(&["reveal", "--benchmark", "a", "--shared"]);
    assert_eq!(user.json(&["log", "--kind", "reveal"]).as_array().unwrap().len(), 1);
}

#[test]
fn a_patch_that_stops_the_tests_scores_nothing_while_the_reference_passes() {
    let user = User::operator();
    copy_task(&user, "build-order", "task");
    add(&user, &["--skip-self-check"]);
    let script = "echo 'import os; os._exit(0)' > order.py && git commit -qam Stop";
    user.ok(&["run", "task", "--agent", "command", "--command", script, "-o", "run.bundle"]);
    user.ok(&["push", "run.bundle"]);
    assert_says(&user.ok(&["grade"]), "broke_tests");
    assert_eq!(user.json(&["board"])["rows"][0]["samples"], 1);
}

mod with_docker {
    use super::*;
    use crate::support::host;

    const IN_DOCKER: [&str; 2] = ["--sandbox", "docker"];

    #[test]
    #[ignore = "needs Docker"]
    fn a_tests_dockerfile_that_does_more_than_copy_is_built() {
        let user = with_task();
        let dockerfile = "FROM benchproof-base:bookworm\nCOPY . /tests\nRUN mv /tests/app /app";
        user.write("task/tests/Dockerfile", dockerfile);
        let code = fs::read(user.path("task/environment/app/prune.sh")).unwrap();
        user.write("task/tests/app/prune.sh", code);
        assert_eq!(add(&user, &IN_DOCKER)["self_check"], "passed");
        assert_eq!(add(&user, &IN_DOCKER)["status"], "unchanged");
        let on_host = [&ADD[..], &["--sandbox", "builtin"]].concat();
        assert_says(&user.fails(2, &on_host), "does not allow the host's image");
    }

    #[test]
    #[ignore = "needs Docker"]
    fn a_tag_that_has_moved_is_drift() {
        let user = with_task();
        let tag = format!("localhost/benchproof-test-moved:{}", std::process::id());
        edit(&user, "task/task.toml", "cpus", &format!("docker_image = \"{tag}\"\ncpus"));
        host("docker", &["tag", "benchproof-base:bookworm", &tag]);
        add(&user, &["--skip-self-check"]);
        user.ok(&["task", "check", "task"]);

        let environment = user.path("task/environment");
        host("docker", &["build", "--label=moved", "--tag", &tag, environment.to_str().unwrap()]);
        assert_says(&user.fails(1, &["task", "check", "task"]), &format!("{tag} has moved"));
        assert_eq!(add(&user, &[])["changes"], json!(["the image changed"]));
        host("docker", &["rmi", "--no-prune", &tag]);
    }
}
