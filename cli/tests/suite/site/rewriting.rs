//! Only some pages are written again, so each must know all that it depends on.

use super::{content, import_job, pages, submit_talker};
use crate::chain::{TASK, reference, solution, submit, with_task};
use crate::support::{User, assert_says};

/// Returns all that the pages show.
#[track_caller]
fn assert_is_as_if_written_whole(user: &User) -> String {
    user.ok(&["site", "site"]);
    user.ok(&["site", "whole"]);
    let (kept, whole) = (pages(user, "site"), pages(user, "whole"));
    std::fs::remove_dir_all(user.path("whole")).unwrap();
    assert!(kept.keys().eq(whole.keys()));
    for (path, page) in &whole {
        assert_eq!(content(&kept[path]), content(page), "{path}");
    }
    whole.values().map(|page| content(page)).collect()
}

#[test]
fn after_any_change_a_site_says_what_a_new_one_would() {
    let user = with_task(&["--skip-self-check"]);
    let check = || assert_is_as_if_written_whole(&user);
    user.write("policy.toml", "window = 1");
    user.ok(&["policy", "set", "policy.toml"]);
    check();
    submit(&user, "solver", &solution());
    assert_says(&check(), "It does not count on b: waiting.");
    user.ok(&["grade"]);
    assert_says(&check(), "It counts on b.");
    let (talker, copier) = (submit_talker(&user), submit(&user, "copier", &reference()));
    user.ok(&["grade"]);
    assert_says(&check(), "frozen, since a grader flagged it");
    user.ok(&["review", &copier, "--restore", "--reason", "It is the obvious way"]);
    check();
    user.ok(&["review", &copier, "--void", "--reason", "It is a copy after all"]);
    let shown = check();
    assert_says(&shown, "It is the obvious way");
    assert_says(&shown, "(no longer stands)");
    std::fs::remove_file(user.path("solver")).unwrap();
    submit(&user, "solver", "echo >later");
    user.ok(&["grade"]);
    assert_says(&check(), "It does not count on b: superseded.");

    let import = import_job(&user, "first");
    check();
    import_job(&user, "second");
    assert_says(&check(), "It does not count on jobs: superseded.");
    user.ok(&["review", &import, "--void"]);
    assert_says(&check(), "It does not count on jobs: void.");

    let (hub, url) = crate::hub::serve(&user, &[]);
    user.ok(&["login", &url, "--nickname", "newly-named"]);
    user.ok(&["logout"]);
    drop(hub);
    assert_says(&check(), "newly-named");
    user.ok(&["task", "retire", TASK, "--benchmark", "b"]);
    assert_says(&check(), "It does not count on b: retired.");

    let again = user.json(&["site", "site"]);
    assert!(again["written"].as_u64().unwrap() * 2 < again["files"].as_u64().unwrap(), "{again}");
    let damaged = format!("site/runs/{talker}-0.html");
    user.write(&damaged, "<main>cut short</main>");
    check();
}
