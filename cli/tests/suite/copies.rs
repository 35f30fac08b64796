//! Copies of a reference solution that has no `solution.patch`.

use benchproof_archive::{Archive, Draft};
use benchproof_objects::Held;
use benchproof_signer::SecretKey;
use serde_json::{Value, json};

use crate::chain::{column, reference, solution, submit, with_task};
use crate::support::User;

const ADD: [&str; 6] = ["task", "add", "task", "--benchmark", "b", "--skip-self-check"];

fn flags_of(user: &User, name: &str, script: &str) -> Value {
    submit(user, name, script);
    let mut graded = user.json(&["grade"]);
    assert_eq!(column(&graded, "reward"), json!(["1"]));
    graded[0]["flags"].take()
}

#[test]
fn a_copy_is_frozen_with_or_without_a_self_check_and_an_honest_fix_is_not() {
    for flags in [&[][..], &["--skip-self-check"]] {
        let user = with_task(flags);
        assert_eq!(flags_of(&user, "copier", &reference()), json!(["matches_reference"]));
        assert_eq!(flags_of(&user, "solver", &solution()), json!([]));
        assert_eq!(column(&user.json(&["board"])["rows"], "iq"), json!(["150", null]));
        assert_eq!(user.json(&ADD)[0]["status"], "unchanged");
    }
}

#[test]
fn a_task_that_lacks_the_oracles_patch_gets_it_and_nothing_is_regraded() {
    let user = with_task(&["--skip-self-check"]);
    let mut archive = Archive::open(&user.path("home/store")).unwrap();
    let (mut task, mut draft) =
        (archive.ledger().tasks().next().unwrap().task.clone(), Draft::default());
    let kept = archive.files(task.solution.unwrap()).unwrap();
    let given = kept.filter(|path, _| user.path(&format!("task/solution/{path}")).exists());
    task.solution = Some(Held::withhold(&given, &mut draft.withheld).unwrap());
    let key = SecretKey::read(user.path("home/key")).unwrap();
    archive.append(draft.sign(&key, archive.log().origin(), task).unwrap(), 0).unwrap();
    assert_eq!(flags_of(&user, "solver", &solution()), json!([]));

    let rows = column(&user.json(&["board"])["rows"], "iq");
    assert_eq!(
        user.json(&ADD)[0]["changes"],
        json!(["the reference solution's patch is now kept"])
    );
    assert_eq!(user.json(&["grade"]), json!([]));
    assert_eq!(column(&user.json(&["board"])["rows"], "iq"), rows);
    assert_eq!(flags_of(&user, "copier", &reference()), json!(["matches_reference"]));
}
