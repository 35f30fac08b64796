use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{User, assert_says, checkout, exits};

pub(crate) fn copy_folder(from: &Path, to: &Path) {
    exits(0, std::process::Command::new("cp").arg("-R").args([from, to]));
}

/// Appends an entry that no other log has.
pub(crate) fn grow(user: &User, store: &str) {
    user.ok(&["--store", store, "key", "grant", "home/key.pub", "--role", "grader"]);
}

/// An operator who has graded and published one solved task, and the submission's id.
fn published() -> (User, String) {
    let (user, task) = (User::operator(), checkout("tasks/programming/build-order"));
    let task = task.to_str().unwrap();
    user.ok(&["task", "add", task, "--benchmark", "b", "--sandbox", "builtin"]);
    user.ok(&["run", task, "--agent", "oracle", "--sandbox", "builtin", "-o", "run.bundle"]);
    let id = user.json(&["push", "run.bundle"])[0]["id"].as_str().unwrap().to_owned();
    user.ok(&["grade"]);
    user.ok(&["publish", "public"]);
    (user, id)
}

#[test]
fn the_board_is_the_same_anywhere_and_without_the_index() {
    let (user, _) = published();
    let board = user.json(&["board"])["id"].clone();
    let stranger = User::new();
    for name in ["public", "home/store", "trust.txt"] {
        copy_folder(&user.path(name), &stranger.path(name.trim_start_matches("home/")));
    }
    for entry in fs::read_dir(stranger.path("store")).unwrap().map(Result::unwrap) {
        if entry.file_name().to_str().unwrap().starts_with("index.sqlite") {
            fs::remove_file(entry.path()).unwrap();
        }
    }
    let abroad = |args: &[&str]| -> Value {
        let mut command = stranger.command(&[args, &["--json"]].concat());
        command.envs([("TZ", "Pacific/Kiritimati"), ("LC_ALL", "tr_TR.UTF-8")]);
        serde_json::from_slice(&exits(0, &mut command).stdout).unwrap()
    };
    for target in ["public", "store"] {
        let report = abroad(&["verify", target, "--trust", "trust.txt", "--rescore"]);
        assert_eq!((&report["ok"], &report["board"]), (&json!(true), &board));
    }
    assert!(!stranger.path("store/index.sqlite").exists());
    assert_eq!(abroad(&["--store", "store", "board"])["id"], board);
}

#[test]
fn an_enrolled_auditor_pushes_its_replays_as_a_second_grader() {
    let (user, _) = published();
    user.write("two.toml", "name = \"two\"\ngraders = 2\n");
    let samples = || user.json(&["board", "--policy", "two.toml"])["rows"][0]["samples"].clone();
    user.ok(&["key", "new", "auditor"]);
    let replay =
        ["verify", "public", "--trust", "trust.txt", "--replay", "3", "--push", "--key", "auditor"];
    assert_says(&user.fails(2, &replay), "grader");
    assert_eq!(samples(), 0);

    user.ok(&["key", "grant", "auditor.pub", "--role", "grader"]);
    assert_eq!(user.json(&replay)["checked"]["replayed"], 1);
    assert_eq!(samples(), 1);
    assert_eq!(
        user.json(&["verify", "home/store", "--trust", "trust.txt", "--rescore"])["checked"]["rescored"],
        2
    );
}

#[test]
fn one_result_is_exported_for_us_and_for_others() {
    let (user, id) = published();
    user.ok(&["export", "bundle", &id[..10], "-o", "result"]);
    let proven =
        user.ok(&["verify", "result", "--trust", "trust.txt", "--rescore", "--replay", "1"]);
    assert_says(&proven, &format!("Submission {id}"));
    assert_says(&proven, "Replayed 1 grade");
    assert_says(
        &user.fails(1, &["verify", "run.bundle", "--trust", "trust.txt"]),
        "lacks the receipts",
    );

    user.ok(&["export", "proof", &id[..10], "-o", "proof"]);
    let mut names: Vec<_> =
        fs::read_dir(user.path("proof")).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["envelope.json", "key.pem", "leaf", "proof.tlog-proof", "subject"]);
}

#[test]
fn a_failed_audit_exits_with_1_and_names_the_file() {
    let user = User::operator();
    user.ok(&["publish", "public"]);
    let verify = ["verify", "public", "--trust", "trust.txt", "--json"];
    user.write("public/tile/0/000.p/2", "changed");
    let report: Value =
        serde_json::from_slice(&exits(1, &mut user.command(&verify)).stdout).unwrap();
    assert_eq!((&report["ok"], &report["board"]), (&json!(false), &Value::Null));
    assert_says(report["failures"][0].as_str().unwrap(), "tile/0/000.p/2");

    user.ok(&["publish", "public", "--rewrite"]);
    user.ok(&verify);
    assert_says(&user.fails(2, &["verify", "nowhere", "--trust", "trust.txt"]), "nowhere");
    assert_says(&user.fails(2, &["verify", "public", "--trust", "a+b+c"]), "verifier key");
    assert_says(&user.fails(2, &["publish", "home/store"]), "is a store");
}

#[test]
fn a_store_restored_from_a_backup_signs_nothing() {
    let user = User::operator();
    copy_folder(&user.path("home/store"), &user.path("backup"));
    grow(&user, "home/store");
    user.ok(&["publish", "public"]);
    assert_says(&user.fails(1, &["--store", "backup", "publish", "public"]), "does not extend");
    assert_eq!(user.json(&["--store", "backup", "log"]).as_array().unwrap().len(), 1);
}

#[test]
fn only_a_pinned_or_given_key_is_trusted() {
    let (user, other) = (User::operator(), User::operator());
    user.ok(&["publish", "public"]);
    assert_says(&user.fails(2, &["verify", "public"]), "--trust");
    user.ok(&["trust", "add", other.ok(&["trust"]).trim()]);
    assert_says(&user.fails(1, &["verify", "public"]), "no trusted key");
    user.ok(&["trust", "add", "trust.txt"]);
    user.ok(&["verify", "public"]);

    let origin = user.json(&["trust"])["origin"].as_str().unwrap().to_owned();
    let impostor =
        User::new().json(&["init", "--origin", &origin])["trust"].as_str().unwrap().to_owned();
    assert_says(&user.fails(1, &["trust", "add", &impostor]), "another key is pinned");
    assert_says(&user.fails(1, &["verify", "public", "--trust", &impostor]), "not signed by");
    assert_eq!(user.json(&["trust", "remove", &origin]).as_array().unwrap().len(), 1);
}
