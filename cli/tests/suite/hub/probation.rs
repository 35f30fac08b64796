//! A volunteer whom nobody has vouched for.

use super::*;
use crate::chain::column;

const TOLD: &str = "you are on probation";

#[test]
fn a_newcomer_is_told_what_to_send_and_its_runs_count_once_that_is_run() {
    let (site, newcomer) = (Site::new("tasks/programming", ""), User::new());
    let told = newcomer.fails(0, &["login", &site.url]);
    let (task, script) = (checkout(ONE_TASK), checkout("tasks/agents/skip.sh"));
    let run = ["run", task.to_str().unwrap(), "--agent", "nop", "-o", "out"];
    let nothing = ["go", "--agent", "skip", "--script", script.to_str().unwrap()];
    for command in [&["status"][..], &run, &nothing] {
        assert_says(&newcomer.fails(0, command), TOLD);
    }

    // Both are more than it may hold at once.
    assert_eq!(list(&go(&newcomer, "skip", &["--auto", "3"])).len(), 3);
    let picks =
        ["build-order", "cache-expiry", "prune-backups"].map(|it| format!("--pick={it}:break"));
    assert_eq!(list(&go(&newcomer, "break", &picks.each_ref().map(String::as_str))).len(), 3);
    let open = |user: &User| list(&user.json(&["cells", "--state", "open"])).len();
    assert_eq!((open(&newcomer), open(&site.operator)), (6, 12));
    let standings = |status: &Value| column(&status["submissions"], "standing");
    let status = newcomer.json(&["status"]);
    assert_eq!(
        (&status["probation"], standings(&status)),
        (&json!(true), json!(vec!["probation"; 6]))
    );

    let (_, key) = told.split_once("benchproof key grant '").unwrap();
    site.operator.ok(&["key", "grant", key.split_once('\'').unwrap().0, "--role", "volunteer"]);
    let status = newcomer.json(&["status"]);
    assert_eq!(
        (&status["probation"], standings(&status)),
        (&json!(false), json!(vec!["waiting"; 6]))
    );
    assert!(!newcomer.fails(0, &run).contains(TOLD));
}

#[test]
fn a_full_share_of_the_cells_is_no_error() {
    let site = Site::new(ONE_TASK, "");
    let [first, second] = ["first", "second"].map(|name| logged_in(&site.url, name));
    first.write("slow.sh", "sleep 600\n");
    first.fails(
        1,
        &["go", "--agent", "solve", "--script", "slow.sh", "--auto", "1", "--max-time", "2s"],
    );

    second.write("skip.sh", "");
    let said = second.fails(0, &["go", "--agent", "skip", "--script", "skip.sh", "--auto", "1"]);
    assert_says(&said, "which is their share");
    assert_says(&said, "Nothing was run");
}

#[test]
fn a_push_to_a_store_says_that_its_run_is_on_probation() {
    let user = crate::chain::with_task(&["--skip-self-check"]);
    user.ok(&["key", "new", "stranger"]);
    assert_says(
        &user.fails(0, &["--key", "stranger", "run", "task", "--agent", "nop", "-o", "out"]),
        TOLD,
    );
    assert_says(&user.fails(0, &["push", "out"]), "out is on probation");
}
