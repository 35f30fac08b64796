//! From a task to a board, through real runs and real gradings.

use benchproof_store::FilesIo;
use serde_json::{Value, json};

use crate::support::{User, assert_says, checkout};

pub(crate) const TASK: &str = "semver-precedence";

/// An operator whose benchmark `b` has one bundled task, copied to `task`.
pub(crate) fn with_task(flags: &[&str]) -> User {
    let user = User::operator();
    let files = benchproof_objects::Files::read_folder(
        &checkout("tasks/programming").join(TASK),
        Default::default(),
    );
    files.unwrap().write_folder(&user.path("task")).unwrap();
    user.ok(&[&["task", "add", "task", "--benchmark", "b"], flags].concat());
    user
}

/// Runs a script as the agent, commits its work, and pushes. Returns the submission's id.
pub(crate) fn submit(user: &User, name: &str, script: &str) -> String {
    user.write(
        "agent.sh",
        format!("set -e\n{script}\ngit add -A\ngit commit -qm work --allow-empty\n"),
    );
    user.ok(&[
        "run", "task", "--agent", "command", "--script", "agent.sh", "--name", name, "-o", name,
    ]);
    user.json(&["push", name])[0]["id"].as_str().unwrap().to_owned()
}

/// An honest fix. A copy of the reference solution would be frozen.
pub(crate) fn solution() -> String {
    r#"cat >versions.py <<'END'
def rank(version):
    core, *tags = version.split("+")[0].split("-", 1)
    words = [(not w.isdigit(), w.zfill(20) if w.isdigit() else w) for t in tags for w in t.split(".")]
    major, minor, patch = map(int, core.split("."))
    return major, minor, patch, not tags, words

def compare(a, b):
    return (rank(a) > rank(b)) - (rank(a) < rank(b))
END
"#
    .to_owned()
}

pub(crate) fn reference() -> String {
    let code = std::fs::read_to_string(
        checkout("tasks/programming").join(TASK).join("solution/versions.py"),
    );
    format!("cat >versions.py <<'END'\n{}END\n", code.unwrap())
}

pub(crate) fn column(rows: &Value, field: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

#[test]
fn runs_become_a_board_and_every_failure_has_its_reason() {
    let user = with_task(&[]);
    let solved = submit(&user, "solver", &solution());
    submit(&user, "idler", "");
    submit(&user, "idler-too", "");
    assert_eq!(column(&user.json(&["board"])["rows"], "iq"), json!([null, null, null]));

    let grades = user.json(&["grade"]);
    assert_eq!(column(&grades, "reward"), json!(["1", "0", "0"]));
    assert_eq!(grades[1]["grade"], grades[2]["grade"], "equal derivations run once");
    assert_eq!(user.json(&["grade"]), json!([]));
    let failing = &user.json(&["show", grades[1]["grade"].as_str().unwrap()])["failing"][0];
    assert!(failing["list"] == "f2p" && failing["reason"] != "", "{failing}");

    let board = user.json(&["board"]);
    let solver =
        board["rows"].as_array().unwrap().iter().find(|row| row["agent"] == "solver").unwrap();
    assert_eq!((&solver["iq"], &solver["samples"]), (&json!("150"), &json!(1)));
    let chain = user.ok(&["why", &solved[..10]]);
    for link in [
        &board["id"].as_str().unwrap()[..12],
        "reward 1",
        "model.patch",
        "image",
        "derivation",
        TASK,
    ] {
        assert_says(&chain, link);
    }
    assert_eq!(
        user.json(&["why", board["id"].as_str().unwrap()])["below"].as_array().unwrap().len(),
        3
    );
}

#[test]
fn an_awkward_patch_arrives_byte_for_byte_and_applies() {
    let user = User::operator();
    user.write("task/instruction.md", "Make awkward files.");
    user.write(
        "task/task.toml",
        std::fs::read(checkout("tasks/programming").join(TASK).join("task.toml")).unwrap(),
    );
    user.write("task/pre_artifacts.sh", "cd /app; mkdir -p /logs/artifacts; git diff --binary base HEAD >/logs/artifacts/model.patch");
    user.write(
        "task/environment/setup.sh",
        "cd /app; git init -q; seq 50 >old; echo x >tool; git add -A; git -c user.name=a -c user.email=a@b commit -qm a; git tag base",
    );
    user.write(
        "task/tests/test.sh",
        r"#!/bin/bash
        cd /app; echo 0 >/logs/verifier/reward.txt; set -e
        git apply --whitespace=nowarn /logs/artifacts/model.patch
        cmp binary <(printf '\0\1\377'); cmp latin1 <(printf 'caf\351\r\nend'); cmp new <(seq 50)
        test -x tool -a ! -e old; echo 1 >/logs/verifier/reward.txt",
    );
    user.ok(&["task", "add", "task", "--benchmark", "b", "--skip-self-check"]);
    submit(
        &user,
        "awkward",
        r"printf '\0\1\377' >binary; printf 'caf\351\r\nend' >latin1; git mv old new; chmod +x tool",
    );
    assert_eq!(column(&user.json(&["grade"]), "reward"), json!(["1"]));
}

#[test]
fn a_test_hook_keeps_its_reward_but_is_frozen_until_a_review() {
    let user = with_task(&["--skip-self-check"]);
    submit(&user, "hook-only", "echo 'import sys' >conftest.py");
    let honest =
        submit(&user, "fixture", &format!("{}echo 'import pytest' >conftest.py", solution()));
    let grades = user.json(&["grade"]);
    assert_eq!(column(&grades, "reward"), json!(["0", "1"]));
    assert_eq!(column(&grades, "flags"), json!([["test_hooks"], ["test_hooks"]]));
    assert_says(&user.ok(&["show", &honest]), "the patch edits conftest.py");

    let iq = |agent: &str| {
        let board = user.json(&["board"]);
        let mut rows = board["rows"].as_array().unwrap().iter();
        rows.find(|row| row["agent"] == agent).map_or(Value::Null, |row| row["iq"].clone())
    };
    assert_eq!([iq("fixture"), iq("hook-only")], [Value::Null, json!("0")], "a 0 stays");
    user.ok(&["review", &honest, "--restore", "--reason", "an honest fixture"]);
    assert_eq!(iq("fixture"), "150");
    assert_eq!(user.json(&["review"]).as_array().unwrap().len(), 1);
    user.ok(&["review", &honest, "--void"]);
    assert_eq!(iq("fixture"), Value::Null);

    user.ok(&["review", grades[0]["submission"].as_str().unwrap(), "--cheating"]);
    assert_eq!(user.json(&["board"])["rows"], json!([]), "void runs alone make no row");
    user.ok(&["run", "task", "--agent", "nop", "-o", "after"]);
    assert_says(&user.fails(2, &["push", "after"]), "is banned");
}

#[test]
fn a_patch_that_stops_the_tests_scores_0_since_the_reference_passes() {
    let user = with_task(&["--skip-self-check"]);
    submit(&user, "quitter", "echo 'import os; os._exit(0)' >versions.py");
    let grade = &user.json(&["grade"])[0];
    assert_eq!(
        [&grade["outcome"], &grade["reward"], &grade["cause"]],
        ["scored", "0", "broke_tests"]
    );
    user.ok(&["verify", "home/store", "--trust", "trust.txt", "--rescore", "--replay", "1"]);
}

#[test]
fn a_bad_bundle_is_named_and_nothing_of_its_push_enters() {
    let user = with_task(&["--skip-self-check"]);
    user.ok(&["run", "task", "--agent", "nop", "-o", "good"]);
    let good = std::fs::read(user.path("good")).unwrap();
    user.write("cut", &good[..good.len() / 2]);
    user.write("text", "not a bundle");
    user.write("task/instruction.md", "An easier task.");
    user.ok(&["--store", "none", "run", "task", "--agent", "nop", "-o", "drifted"]);

    let before = user.json(&["log"]);
    for (code, bad) in [(2, "cut"), (2, "text"), (2, "absent"), (1, "drifted")] {
        assert_says(&user.fails(code, &["push", "good", bad]), &format!("error: {bad}: "));
    }
    assert_eq!(user.json(&["log"]), before);
    let (first, again) = (user.json(&["push", "good"]), user.json(&["push", "good"]));
    assert_eq!([&first[0]["id"], &first[0]["index"]], [&again[0]["id"], &again[0]["index"]]);
}

#[test]
fn withheld_tests_and_their_evidence_stay_out_of_a_copy_until_revealed() {
    let user = with_task(&["--withhold", "--skip-self-check"]);
    submit(&user, "solver", &solution());
    let grade = &user.json(&["grade"])[0];
    assert_eq!([&grade["reward"], &grade["counts"]], [&json!("1"), &Value::Null]);

    let id = |file: &str| {
        benchproof_objects::Id::of(&std::fs::read(user.path(file)).unwrap()).to_string()
    };
    let (tests, solution) = (id("task/tests/check_versions.py"), id("task/solution/versions.py"));
    user.ok(&["publish", "public"]);
    user.ok(&["clone", "public", "before", "--trust", "trust.txt"]);
    user.fails(2, &["--store", "before", "show", &tests]);
    assert!(
        !user
            .ok(&["--store", "before", "why", grade["submission"].as_str().unwrap()])
            .contains("model.patch")
    );

    user.ok(&["reveal", TASK]);
    user.ok(&["publish", "public"]);
    user.ok(&["verify", "public", "--trust", "trust.txt", "--rescore", "--replay", "1"]);
    user.ok(&["clone", "public", "after", "--trust", "trust.txt"]);
    user.ok(&["--store", "after", "show", &tests]);
    user.fails(2, &["--store", "after", "show", &solution]);
}

#[test]
fn the_demo_leaves_a_public_copy_that_gives_its_board() {
    let user = User::new();
    let board = user.json(&["demo", "--dir", "d"])["board"].clone();
    let audit = user.json(&["verify", "d/public", "--trust", "d/trust.txt"]);
    assert_eq!((&audit["ok"], &audit["board"]), (&json!(true), &board));

    let derived = user.json(&["--store", "d/store", "board"]);
    let rows =
        derived["rows"].as_array().unwrap().iter().filter(|row| row["benchmark"] == "programming");
    let mut iqs: Vec<_> =
        rows.map(|row| [&row["agent"], &row["iq"]].map(|field| field.as_str().unwrap())).collect();
    iqs.sort_unstable();
    let expected = [
        ["scripted-break", "0"],
        ["scripted-half-solve", "75"],
        ["scripted-skip", "0"],
        ["scripted-solve", "150"],
    ];
    assert_eq!((iqs, &derived["id"]), (expected.into(), &board));
    let mut left_out = Vec::new();
    for row in derived["rows"].as_array().unwrap() {
        let found = ["waiting", "frozen", "void"].into_iter().filter(|standing| row[standing] != 0);
        left_out.extend(found.map(|standing| json!([row["agent"], standing, row[standing]])));
    }
    assert_eq!(left_out, [json!(["scripted-skip", "void", 1])], "all but the cheat's run count");
    assert_says(&user.fails(2, &["demo", "--dir", "d"]), "not empty");
}
