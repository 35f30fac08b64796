//! The reviewer's desk, probation and bans, as the command and the site show them.

use std::fs;

use serde_json::{Value, json};

use crate::hub::serve;
use crate::support::{User, assert_says};

const TESTS: &str = "grep -cx 42 /app/answer >/logs/verifier/reward.txt; true";

/// A task that passes if a line of `/app/answer` says 42.
fn add_task(user: &User, name: &str, tests: &str, flags: &[&str]) {
    let settings = "artifacts = ['/app/answer']\n[agent]\ntimeout_sec = 120\n\
        [environment]\nnetwork_mode = 'no-network'\n[verifier]\nenvironment_mode = 'separate'";
    user.write(&format!("{name}/task.toml"), settings);
    user.write(&format!("{name}/instruction.md"), format!("Write 42 ({name})"));
    user.write(&format!("{name}/environment/setup.sh"), "echo 0 >/app/answer");
    user.write(&format!("{name}/tests/test.sh"), tests);
    user.ok(&[&["task", "add", name, "--benchmark", "b", "--skip-self-check"], flags].concat());
}

/// An operator with the task `t`, and a second key in the file `guest`.
fn with_guest(flags: &[&str]) -> User {
    let user = User::operator();
    add_task(&user, "t", TESTS, flags);
    user.ok(&["key", "new", "guest"]);
    user
}

/// A run that claims a model and has no trajectory, so it is flagged unless an operator made it.
fn submit(user: &User, key: &str, task: &str, answer: &str) -> String {
    let (command, bundle) = (format!("printf '{answer}\\n' >/app/answer"), "run.bundle");
    let agent = ["--agent", "command", "--model", "m", "--command", &command];
    user.ok(&[&["--key", key, "run", task, "-o", bundle], &agent[..]].concat());
    let id = user.json(&["--key", key, "push", bundle])[0]["id"].as_str().unwrap().to_owned();
    fs::remove_file(user.path(bundle)).unwrap();
    id
}

fn vouch(user: &User, name: &str) -> String {
    user.ok(&["key", "grant", name, "--role", "volunteer"])
}

fn first_row(user: &User, flags: &[&str], names: &[&str]) -> Value {
    let board = user.json(&[&["board"], flags].concat());
    names.iter().map(|name| board["rows"][0][name].clone()).collect()
}

fn size(user: &User) -> String {
    user.json(&["board"])["log_size"].to_string()
}

fn page(user: &User, path: &str) -> String {
    user.ok(&["site", "site"]);
    fs::read_to_string(user.path("site").join(path)).unwrap()
}

#[test]
fn a_run_on_probation_is_shown_with_what_it_would_score_until_a_reviewer_vouches() {
    let user = with_guest(&[]);
    let id = submit(&user, "guest", "t", "7");
    user.ok(&["grade"]);
    assert_eq!(user.json(&["board"])["rows"], json!([]));
    assert_says(&page(&user, &format!("runs/{id}-0.html")), "nobody has vouched for");
    submit(&user, "home/key", "t", "42");
    user.ok(&["grade"]);
    let names = ["iq", "samples", "probation", "rank"];
    assert_eq!(first_row(&user, &[], &names), json!(["150", 1, 1, 1]));
    assert_eq!(first_row(&user, &["--volunteers", "anyone"], &names), json!(["75", 2, 0, 1]));
    user.write("open.toml", "volunteers = 'anyone'");
    let open = user.json(&["board", "--policy", "open.toml"]);
    assert_eq!(open, user.json(&["board", "--volunteers", "anyone"]));
    assert_eq!(open["policy"]["volunteers"], "anyone");
    assert_eq!(user.json(&["policy", "show"])["volunteers"], "vouched");

    let run = &user.json(&["review"])[0];
    let listed = ["submission", "model", "reward", "standing", "if_vouched"].map(|it| &run[it]);
    assert_eq!(json!(listed), json!([id, "m", "0", "probation", "sample"]));
    assert_says(&user.ok(&["review"]), "1 sample, mean 0.00");
    assert_says(&user.ok(&["why", &id]), "probation, since nobody has vouched for");

    user.ok(&["key", "new", "reviewer"]);
    user.ok(&["key", "grant", "reviewer.pub", "--role", "reviewer"]);
    let (before, keys) = (size(&user), user.json(&["review", "--probation"]));
    let shown = &keys[0]["fingerprint"].as_str().unwrap()[..15];
    user.ok(&["--key", "reviewer", "key", "grant", shown, "--role", "volunteer"]);
    assert_eq!(first_row(&user, &[], &names), json!(["75", 2, 0, 1]));
    assert_eq!(user.json(&["review", "--probation"]), json!([]));
    assert_says(&user.ok(&["board", "diff", &before]), &format!("grant #{before} (vouching)"));
    assert_says(&user.ok(&["why", &id]), "vouches for");
}

#[test]
fn a_finding_of_cheating_says_what_it_voids_and_is_visible_until_it_is_undone() {
    let user = with_guest(&[]);
    vouch(&user, "guest.pub");
    submit(&user, "home/key", "t", "0");
    let [pass, failure] = ["42", "7"].map(|answer| submit(&user, "guest", "t", answer));
    user.ok(&["grade"]);
    let runs = &user.json(&["review", "--volunteer", "guest.pub"])["runs"];
    assert_eq!(json!([runs[0]["standing"], runs[1]["standing"]]), json!(["frozen", "sample"]));
    assert_eq!(first_row(&user, &[], &["provisional", "rank"]), json!([true, null]));

    let size_before = size(&user);
    let task = user.json(&["log", "--kind", "task"])[0]["id"].as_str().unwrap().to_owned();
    user.fails(2, &["review", &pass, &task, "--void"]);
    assert_says(&user.fails(2, &["review", &pass, &failure]), "need a decision");
    assert_eq!(size(&user), size_before);
    let restored = user.json(&["review", &pass, &failure, &pass, "--restore"]);
    assert_eq!(restored["reviews"].as_array().unwrap().len(), 2);
    assert_eq!(first_row(&user, &[], &["samples", "rank"]), json!([3, 1]));

    let before = size(&user);
    let found = user.json(&["review", &pass, "--cheating", "--reason", "copied it"]);
    assert_eq!(found["voided"], json!([pass, failure]));
    assert_eq!(first_row(&user, &[], &["samples", "void"]), json!([1, 2]));
    for command in [&["key", "list"][..], &["points"], &["review", "--volunteer", "guest.pub"]] {
        assert_says(&user.ok(command), &format!("banned for cheating (entry {before}): copied it"));
    }
    assert_says(&page(&user, "volunteers.html"), "copied it");
    assert_says(&page(&user, &format!("runs/{failure}-0.html")), "copied it");
    assert_says(&user.ok(&["why", &failure]), &format!("since entry {before} found that"));
    assert_says(&user.ok(&["board", "diff", &before]), "(a finding of cheating)");

    let before = size(&user);
    assert_eq!(user.json(&["review", &pass, "--restore"])["restored"], json!([pass, failure]));
    assert_eq!(user.json(&["points"])["banned"], json!([]));
    let diff = user.json(&["board", "diff", &before]);
    assert_eq!(diff["rows"][0]["causes"][0]["runs"][1]["entries"][0]["index"].to_string(), before);
}

#[test]
fn a_revocation_bans_and_keeps_only_what_was_vouched() {
    let user = with_guest(&[]);
    user.ok(&["key", "new", "stranger"]);
    vouch(&user, "guest.pub");
    submit(&user, "guest", "t", "7");
    submit(&user, "stranger", "t", "8");
    user.ok(&["grade"]);
    assert_says(&user.ok(&["key", "revoke", "guest.pub"]), "Its samples still count");
    assert_says(&user.ok(&["key", "revoke", "stranger.pub", "--reason", "junk"]), "): junk");
    assert_eq!(first_row(&user, &[], &["samples", "probation"]), json!([1, 1]));
    assert_eq!(user.json(&["review", "--probation"]), json!([]));
    assert_eq!(user.json(&["points"])["banned"][1]["ban"]["reason"], "junk");
}

#[test]
fn a_row_whose_tests_are_being_regraded_is_provisional() {
    let user = with_guest(&[]);
    add_task(&user, "u", TESTS, &[]);
    for (task, answer) in [("t", "42"), ("u", "7")] {
        submit(&user, "home/key", task, answer);
    }
    user.ok(&["grade"]);
    let names = ["iq", "provisional"];
    assert_eq!(first_row(&user, &[], &names), json!(["75", false]));
    add_task(&user, "u", &format!("{TESTS} # mended"), &[]);
    assert_eq!(first_row(&user, &[], &names), json!(["150", true]));
    assert_says(&user.ok(&["board"]), "1 being regraded");
    assert_says(&page(&user, "index.html"), "1 being regraded");
    user.ok(&["grade"]);
    assert_eq!(first_row(&user, &[], &names), json!(["75", false]));
}

#[test]
fn through_a_hub_a_reviewer_sees_what_is_withheld_only_with_a_graders_role() {
    let user = with_guest(&["--withhold"]);
    vouch(&user, "guest.pub");
    let id = submit(&user, "guest", "t", "42\\nmy working");
    user.ok(&["grade"]);
    assert_says(&user.ok(&["review", &id]), "my working");

    let (reviewer, (_hub, url)) = (User::new(), serve(&user, &[]));
    user.ok(&["login", &url]);
    reviewer.ok(&["login", &url, "--nickname", "rita"]);
    user.ok(&["key", "grant", "rita", "--role", "reviewer"]);
    let blind = reviewer.json(&["review", &id]);
    assert_eq!(json!([blind["artifacts"], blind["flags"][0]["seen"]]), json!([[], null]));
    assert_says(blind["unavailable"].as_str().unwrap(), "only to graders");

    user.ok(&["key", "grant", "rita", "--role", "grader"]);
    let seen = reviewer.json(&["review", &id]);
    assert_eq!(seen["artifacts"][0]["text"], "42\nmy working\n");
    assert!(seen["flags"][0]["seen"].is_string(), "{seen}");
    reviewer.ok(&["review", &id, "--restore"]);
    assert_eq!(first_row(&user, &[], &["iq"]), json!(["150"]));
}

#[test]
fn a_nickname_names_a_key_unless_it_could_be_a_file() {
    let user = User::operator();
    let (_hub, url) = serve(&user, &[]);
    user.ok(&["login", &url]);
    let [alice, _] = ["alice", "grader.pub"].map(|nickname| {
        let volunteer = User::new();
        volunteer.ok(&["login", &url, "--nickname", nickname]);
        volunteer.json(&["key", "show"])["fingerprint"].clone()
    });
    let grant = |name| ["key", "grant", name, "--role", "volunteer"];
    assert_says(&user.fails(0, &grant("Alice")), "can change hands");
    assert_eq!(user.json(&["review", "--volunteer", "alice"])["fingerprint"], alice);
    assert_says(&user.fails(2, &grant("bob")), "neither a file nor a nickname");
    assert_says(&user.fails(2, &grant("SHA256:")), "too short");
    user.fails(2, &grant("grader.pub"));

    let other = user.json(&["key", "new", "alice"])["fingerprint"].clone();
    assert_says(&user.fails(2, &grant("alice")), "both a file and a nickname");
    assert_eq!(user.json(&grant("./alice"))["fingerprint"], other);

    user.ok(&["key", "enrolment", "closed"]);
    assert_eq!(user.json(&["key", "enrolment", "closed"]), json!({"open": false, "index": null}));
    User::new().fails(2, &["login", &url, "--nickname", "late"]);
    assert_eq!(user.json(&["key", "enrolment", "open"])["open"], true);
}
