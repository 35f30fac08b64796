//! Bundles that withhold too little or too much, pushed to a store and to a hub.

use super::*;
use crate::chain::{TASK, with_task};

/// Calls `test` with an operator who works on its store, then with one who works through a hub.
fn on_both(flags: &[&str], test: impl Fn(&User)) {
    for through_hub in [false, true] {
        let user = with_task(&[flags, &["--skip-self-check"]].concat());
        let hub = through_hub.then(|| serve(&user, &[]));
        hub.iter().for_each(|(_, url)| drop(user.ok(&["login", url])));
        user.ok(&["key", "new", "other"]);
        test(&user);
    }
}

fn run(user: &User, flags: &[&str]) -> String {
    user.fails(0, &[&["run", "task", "--agent", "command", "--command", "true"], flags].concat())
}

fn push(user: &User, args: &[&str]) -> Value {
    user.json(&[&["push"], args].concat())[0]["id"].take()
}

fn is_withheld(user: &User, submission: &Value) -> bool {
    user.ok(&["store", "cat", "--store", "home/store", submission.as_str().unwrap()])
        .contains("$withheld")
}

#[test]
fn what_was_withheld_by_choice_is_published_only_when_its_signer_says_so() {
    on_both(&[], |user| {
        assert_says(
            &run(user, &["--withhold", "-o", "out"]),
            "its log refuses what --withhold makes",
        );
        assert_says(&user.fails(2, &["push", "out"]), "push --disclose");
        assert_says(
            &user.fails(2, &["--key", "other", "push", "--disclose", "out"]),
            "the key that signed it",
        );
        assert_eq!(user.json(&["log", "--kind", "submission"]), json!([]));

        let id = push(user, &["--disclose", "out"]);
        assert!(!is_withheld(user, &id));
        assert_eq!(push(user, &["--disclose", "out"]), id);
        assert_eq!(list(&user.json(&["log", "--kind", "submission"])).len(), 1);
    });
}

#[test]
fn a_run_on_hidden_tests_enters_withheld_and_only_once_even_after_a_reveal() {
    on_both(&["--withhold"], |user| {
        run(user, &["--store", "none", "-o", "public"]);
        run(user, &["-o", "withheld"]);
        assert_says(
            &user.fails(2, &["--key", "other", "push", "public"]),
            "the key that signed it",
        );
        let ids = ["public", "withheld"].map(|file| push(user, &[file]));
        assert!(ids.iter().all(|id| is_withheld(user, id)));

        user.ok(&["reveal", TASK]);
        assert_eq!(["public", "withheld"].map(|file| push(user, &["--disclose", file])), ids);
    });
}

#[test]
fn a_claimed_run_is_resealed_if_its_tests_are_revealed_meanwhile() {
    let operator = with_task(&["--withhold", "--skip-self-check"]);
    operator.write(
        "b.toml",
        "name = 'b'\ntasks = ['task']\nwithhold = true\n[[agents]]\nname = 'slow'\n",
    );
    operator.ok(&["benchmark", "apply", "b.toml", "--skip-self-check"]);
    let (_hub, url) = serve(&operator, &[]);
    operator.ok(&["login", &url]);
    let volunteer = vouched(&operator, &url, "v");
    volunteer.write("slow.sh", "[ -n \"$BENCHPROOF_RESUMED\" ] || sleep 600\n");
    volunteer.fails(
        1,
        &["go", "--agent", "slow", "--script", "slow.sh", "--auto", "1", "--max-time", "2s"],
    );
    assert_eq!(volunteer.json(&["leases"])[0]["withhold"], true);

    operator.ok(&["reveal", TASK]);
    let id = volunteer.json(&["go", "--max-time", "10m"])[0]["submission"].take();
    assert!(!is_withheld(&operator, &id));
    let status = volunteer.json(&["status"]);
    assert_eq!((&status["submissions"][0]["id"], &status["kept"]), (&id, &json!(1)));
    assert_eq!(volunteer.json(&["checkpoints", "--all"])[0]["state"], "pushed");
}

#[test]
fn an_agents_command_is_in_its_evidence_and_in_no_node() {
    let user = with_task(&["--skip-self-check"]);
    user.write("mine.toml", "name = 'mine'\ncommand = 'true my own words'\n");
    user.ok(&["run", "task", "--agent", "mine.toml", "-o", "out"]);
    assert_says(&crate::running::evidence(&user, "out", "run.json"), "my own words");
    let node = |id: &Value| -> Value {
        serde_json::from_str(&user.ok(&["store", "cat", id.as_str().unwrap()])).unwrap()
    };
    let agent = node(&node(&push(&user, &["out"]))["body"]["agent"]["$node"]);
    assert_eq!((&agent["name"], &agent["command"]), (&json!("mine"), &Value::Null));
}
