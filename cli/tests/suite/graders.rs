//! Graders that disagree, because one lies or because the tests are flaky.

use benchproof_archive::{Archive, Draft};
use benchproof_rules::records::{Body, Grade};
use benchproof_signer::SecretKey;
use serde_json::{Value, json};

use crate::chain::{TASK, column, solution, submit, with_task};
use crate::support::{User, assert_says};

const VERIFY: [&str; 4] = ["verify", "home/store", "--trust", "trust.txt"];

/// Two graders have to agree, and the key `second` is one.
fn with_two_graders() -> User {
    let user = with_task(&["--skip-self-check"]);
    user.ok(&["key", "new", "second"]);
    user.ok(&["key", "grant", "second.pub", "--role", "grader"]);
    user.write("two.toml", "graders = 2");
    user.ok(&["policy", "set", "two.toml"]);
    user
}

fn row(user: &User, agent: &str) -> Value {
    let board = user.json(&["board"]);
    let row = board["rows"].as_array().unwrap().iter().find(|row| row["agent"] == agent).unwrap();
    json!({"iq": row["iq"], "waiting": row["waiting"], "disputed": row["disputed"]})
}

/// Signs, as `second`, a mixture of the log's first two grades.
fn forge(user: &User, mix: fn(Grade, Grade) -> Grade) -> String {
    let mut archive = Archive::open(&user.path("home/store")).unwrap();
    let entries = (0..archive.ledger().size()).map(|index| archive.entry(index).unwrap());
    let mut grades = entries.filter_map(|entry| match entry.record.body {
        Body::Grade(grade) => Some(*grade),
        _ => None,
    });
    let grade = mix(grades.next().unwrap(), grades.next().unwrap());
    let key = SecretKey::read(user.path("second")).unwrap();
    let upload = Draft::default().sign(&key, archive.log().origin(), grade).unwrap();
    let now = archive.ledger().entries().last().unwrap().time;
    archive.append(upload, now).unwrap().id.to_string()
}

#[test]
fn a_lying_grader_is_caught_and_does_not_reach_the_board() {
    let user = with_two_graders();
    for (agent, script) in [("solver", solution()), ("idler", String::new())] {
        submit(&user, agent, &script);
        user.ok(&["grade"]);
    }
    let (rescore, replay) =
        ([&VERIFY[..], &["--rescore"]].concat(), [&VERIFY[..], &["--replay", "9"]].concat());
    let disputed = json!({"iq": null, "waiting": 0, "disputed": 1});

    let bare_lie = forge(&user, |pass, fail| Grade { outcome: pass.outcome, ..fail });
    assert_eq!(row(&user, "idler"), disputed);
    assert_says(&user.fails(1, &rescore), &format!("grade {bare_lie} states reward 1"));
    user.ok(&["review", &bare_lie, "--void"]);

    let with_reports = forge(&user, |pass, fail| Grade { derivation: fail.derivation, ..pass });
    assert_eq!(row(&user, "idler"), disputed);
    user.ok(&rescore);
    assert_says(&user.fails(1, &replay), &format!("grade {with_reports} states reward 1"));
}

#[test]
fn a_flaky_task_is_disputed_quarantined_and_regraded_once_its_tests_are_mended() {
    let user = with_two_graders();
    let sound = std::fs::read(user.path("task/tests/test.sh")).unwrap();
    let add = ["task", "add", "task", "--benchmark", "b", "--skip-self-check"];
    std::fs::remove_file(user.path("task/tests/config.json")).unwrap();
    user.write("task/tests/test.sh", "#!/bin/bash\necho 0.$(date +%N) >/logs/verifier/reward.txt");
    user.ok(&add);
    let id = submit(&user, "solver", &solution());
    let grade_twice = || ["home/key", "second"].map(|key| user.json(&["grade", "--key", key]));
    assert_eq!(user.json(&["task", "flaky"]), json!([]));

    let grades = grade_twice().map(|graded| graded[0]["grade"].clone());
    assert_eq!(row(&user, "solver"), json!({"iq": null, "waiting": 0, "disputed": 1}));
    assert_says(&user.ok(&["board"]), "1 disputed");
    let found = &user.json(&["task", "flaky"])[0]["disagreements"][0];
    assert_eq!((&found["submission"], column(&found["grades"], "id")), (&json!(id), json!(grades)));

    user.ok(&["task", "quarantine", TASK, "--benchmark", "b", "--reason", "reads the clock"]);
    assert_eq!(user.json(&["board"])["rows"], json!([]));
    assert_says(&user.ok(&["task", "flaky"]), "(quarantined): 1 of 1 repeated derivation");
    assert_says(&user.ok(&["why", &id]), "reads the clock");

    let lists = crate::support::checkout("tasks/programming").join(TASK).join("tests/config.json");
    user.write("task/tests/config.json", std::fs::read(lists).unwrap());
    user.write("task/tests/test.sh", sound);
    assert_says(&user.ok(&add), "the tests changed");
    assert_eq!(row(&user, "solver"), json!({"iq": null, "waiting": 1, "disputed": 0}));
    grade_twice();
    assert_eq!(row(&user, "solver"), json!({"iq": "150", "waiting": 0, "disputed": 0}));
    assert_eq!(user.json(&["task", "flaky"]), json!([]));
    user.ok(&[&VERIFY[..], &["--rescore"]].concat());
}
