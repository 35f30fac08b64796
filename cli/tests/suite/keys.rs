use serde_json::json;

use crate::support::{User, assert_says};

#[test]
fn only_init_makes_a_store_and_it_makes_one_once() {
    let user = User::new();
    assert_says(&user.fails(2, &["log"]), "benchproof init");
    assert!(!user.path("home").exists());

    user.ok(&["init", "--origin", "example.org/bench"]);
    user.fails(2, &["init"]);
    let log = user.json(&["log"]);
    assert_eq!((log.as_array().unwrap().len(), &log[0]["kind"]), (1, &json!("charter")));
}

#[test]
fn a_bad_origin_leaves_no_store() {
    let user = User::new();
    user.fails(2, &["init", "--origin", "two words"]);
    user.ok(&["init"]);
}

#[test]
fn a_failure_is_one_json_document_too() {
    let output = User::new().command(&["--json", "board"]).output().unwrap();
    let json: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_says(json["error"].as_str().unwrap(), "store");
}

#[test]
fn roles_are_granted_and_revoked() {
    let user = User::operator();
    let fingerprint = user.json(&["key", "new", "second"])["fingerprint"].clone();
    let grant = ["--key", "second", "key", "grant", "second.pub", "--role", "grader"];
    assert_says(&user.fails(2, &grant), "needs the role operator");

    user.ok(&["key", "grant", "second.pub", "--role", "operator"]);
    user.ok(&grant);
    assert_eq!(user.json(&["key", "list"]).as_array().unwrap().len(), 2);

    let revoke =
        ["key", "revoke", fingerprint.as_str().unwrap(), "--role", "operator", "--since", "1"];
    assert_says(&user.ok(&revoke), "annulling 1 entry");
    assert_eq!(user.json(&["key", "list"]).as_array().unwrap().len(), 1);
    assert_says(&user.fails(2, &["key", "revoke", "home/key.pub"]), "no operator");
}

#[test]
fn a_huge_file_is_not_read_as_a_checkpoint() {
    let user = User::operator();
    user.write("huge", vec![b'a'; 1 << 20]);
    assert_says(
        &user.fails(2, &["init", "--store", "next", "--succeeds", "huge"]),
        "past the limit",
    );
}

#[test]
fn a_successor_cannot_take_the_origin_of_the_log_before_it() {
    let user = User::new();
    user.ok(&["init", "--origin", "example.test/one"]);
    user.ok(&["publish", "public"]);
    let init = ["init", "--store", "next", "--succeeds", "public/checkpoint", "--origin"];
    assert_says(&user.fails(2, &[&init[..], &["example.test/one"]].concat()), "another --origin");
    user.ok(&[&init[..], &["example.test/two"]].concat());
}
