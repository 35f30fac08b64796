//! The queue and task intake through a hub, with tasks whose tests run the answer as a script.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use super::{Process, eventually, list, serve};
use crate::chain::column;
use crate::support::{User, assert_says};

const APPLY: [&str; 4] = ["benchmark", "apply", "b.toml", "--skip-self-check"];
const SETTINGS: &str = "artifacts = ['/app/answer']\n[agent]\ntimeout_sec = 600\n\
                        [verifier]\nenvironment_mode = 'separate'\ntimeout_sec = 3000";

/// One key plays every part. The hub's store is `home/store` of the first user.
fn hub_with(more: &str) -> (User, Process, User) {
    let (server, operator) = (User::operator(), User::new());
    operator.write("home/.keep", "");
    fs::rename(server.path("home/key"), operator.path("home/key")).unwrap();
    let (hub, url) = serve(&server, &[]);
    operator.ok(&["login", &url, "--trust", server.path("trust.txt").to_str().unwrap()]);
    for (path, text) in [
        ("task.toml", SETTINGS),
        ("instruction.md", "Write a script that succeeds to /app/answer."),
        ("environment/setup.sh", "echo false >/app/answer"),
        ("solution/solve.sh", "echo true >/app/answer"),
        (
            "tests/test.sh",
            "#!/bin/bash\nbash /app/answer; echo $((!$?)) >/logs/verifier/reward.txt",
        ),
    ] {
        operator.write(&format!("t/{path}"), text);
    }
    operator.write("b.toml", format!("name = 'b'\ntasks = ['t']\n{more}\n[[agents]]\nname = 's'"));
    operator.ok(&APPLY);
    (server, hub, operator)
}

fn answer(user: &User, script: &str) {
    user.write("s.sh", format!("echo '{script}' >/app/answer"));
    user.ok(&["go", "--agent", "s", "--script", "s.sh", "--auto", "1"]);
}

fn kinds(user: &User) -> Vec<Value> {
    list(&column(&user.json(&["log"]), "kind")).to_vec()
}

fn is_running(command_line: &str) -> bool {
    let lines =
        fs::read_dir("/proc").unwrap().flatten().map(|it| fs::read(it.path().join("cmdline")));
    lines.flatten().any(|line| line == format!("{} ", command_line).replace(' ', "\0").as_bytes())
}

#[test]
fn a_run_that_counts_displaces_a_slow_one_which_is_started_again_afterwards() {
    let (_server, _hub, user) = hub_with("");
    let slow = format!("sleep 2000.{}", std::process::id());
    let unclaimed = format!("echo {slow} >/app/answer");
    user.ok(&["run", "t", "--agent", "command", "--command", &unclaimed, "-o", "slow"]);
    user.ok(&["push", "slow"]);
    let _grader = Process::spawn(&user, &["grade", "--watch"], Stdio::null());
    eventually(|| is_running(&slow));

    answer(&user, "true");
    eventually(|| user.json(&["board"])["rows"][0]["iq"] == "150");
    eventually(|| is_running(&slow));
    assert_eq!(kinds(&user).iter().filter(|kind| *kind == "grade").count(), 1);
}

#[test]
fn a_removed_patch_frees_its_cell() {
    let (_server, _hub, user) = hub_with("");
    answer(&user, "leak");
    user.ok(&["remove", &benchproof_objects::Id::of(b"leak\n").to_string(), "--reason", "a token"]);
    assert_eq!(column(&user.json(&["grade"]), "cause"), json!(["missing_input"]));
    assert_eq!(list(&user.json(&["cells", "--state", "open"])).len(), 1);
    assert_eq!(user.json(&["grade"]), json!([]));
}

#[test]
fn withheld_content_that_is_lost_is_named_and_stops_neither_grading_nor_a_reveal() {
    let (server, hub, user) = hub_with("withhold = true");
    answer(&user, "true");
    user.ok(&["task", "quarantine", "t", "--benchmark", "b", "--reason", "flaky"]);
    drop(hub);
    fs::rename(user.path("home/key"), server.path("home/key")).unwrap();
    fs::remove_dir_all(server.path("home/store/withheld")).unwrap();
    assert_eq!(column(&server.json(&["grade"]), "cause"), json!(["missing_input"]));

    let file = user.path("b.toml");
    server.ok(&["benchmark", "apply", file.to_str().unwrap(), "--skip-self-check"]);
    assert_eq!(kinds(&server).last().unwrap(), "quarantine", "nothing shows that it was mended");
    assert_says(&server.fails(0, &["reveal", "t"]), "is lost, so it stays withheld");
    assert_eq!(kinds(&server).last().unwrap(), "reveal");
}

#[test]
fn applying_again_gives_a_hub_the_hidden_tests_that_it_has_lost() {
    let (server, hub, user) = hub_with("withhold = true");
    answer(&user, "true");
    assert_eq!(column(&user.json(&["grade"]), "reward"), json!(["1"]));
    drop(hub);
    fs::remove_dir_all(server.path("home/store/withheld")).unwrap();
    let (_hub, url) = serve(&server, &[]);
    user.ok(&["login", &url, "--trust", server.path("trust.txt").to_str().unwrap()]);
    user.ok(&APPLY);
    assert_ne!(server.json(&["store", "stats"])["withheld"]["objects"], 0);
}

#[test]
fn applying_again_signs_nothing_and_lifts_no_quarantine() {
    let (_server, _hub, user) = hub_with("");
    user.ok(&["task", "quarantine", "t", "--benchmark", "b", "--reason", "flaky"]);
    let file = fs::read_to_string(user.path("b.toml")).unwrap();
    user.write("b.toml", format!("withhold = true\n{file}"));
    assert_eq!(user.json(&APPLY)["cells"], 0);

    let before = kinds(&user);
    assert_eq!(user.json(&APPLY)["cells"], 0);
    assert_eq!(kinds(&user), before);
}

#[test]
fn a_benchmark_that_is_made_by_adding_a_task_needs_no_claims_on_a_hub_either() {
    let (_server, _hub, user) = hub_with("");
    user.write("t/instruction.md", "Another task.");
    user.ok(&["task", "add", "t", "--benchmark", "plain", "--skip-self-check"]);
    user.ok(&["run", "t", "--agent", "oracle", "-o", "run"]);
    user.ok(&["push", "run"]);
    user.ok(&["grade"]);
    assert_eq!(user.json(&["board", "--benchmark", "plain"])["rows"][0]["samples"], 1);
}
