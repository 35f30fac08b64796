//! What `task add` finds in a task's image, and in repeated gradings.

use std::fs;

use crate::support::{User, assert_says, exits};
use crate::tasks::{ADD, copy_task, edit};

const COMMIT: &str = "git -c user.name=a -c user.email=a@localhost commit -q";

/// A bundled task whose setup.sh goes on with `script`, in which `$FILE` holds the task's `file`.
fn planting(file: &str, script: &str) -> User {
    let user = User::operator();
    copy_task(&user, "build-order", "task");
    let read = |file| fs::read_to_string(user.path(&format!("task/{file}"))).unwrap();
    let (setup, content) = (read("environment/setup.sh"), read(file));
    let planted = format!("FILE=$(cat <<'PLANTED'\n{content}PLANTED\n)\n{script}\nrm \"$0\"\n");
    user.write("task/environment/setup.sh", setup + &planted);
    user
}

fn warnings(user: &User) -> String {
    String::from_utf8(exits(0, &mut user.command(&ADD)).stderr).unwrap()
}

#[test]
fn an_image_that_gives_the_solution_or_the_tests_away_is_refused() {
    let undone = format!("echo \"$FILE\" >order.py; {COMMIT} -am fix; git reset -q --hard base");
    let packed = format!("{undone}; git tag later HEAD@{{1}}; git gc -q");
    let later = r#"printf '%s\n# A later release.\n' "$FILE" | sed 's/$/\r/' >/opt/lib.py"#;
    for (file, script, told) in [
        ("solution/order.py", later, "the solution's result, in /opt/lib.py"),
        ("solution/order.py", &undone, "the solution's result, in git's object"),
        ("solution/order.py", &packed, "in /app/.git"),
        ("solution/solve.sh", "echo \"$FILE\" >~/.old", "the solution, in /root/.old"),
        ("tests/check_order.py", "echo \"$FILE\" >/tmp/a", "the hidden tests, in /tmp/a"),
        ("tests/check_order.py", "echo \"$FILE\" | git hash-object -w --stdin", "tests, in git's"),
    ] {
        assert_says(&planting(file, script).fails(1, &ADD), told);
    }
}

#[test]
fn tests_that_the_instruction_names_are_not_hidden() {
    let user = planting("tests/check_order.py", "echo \"$FILE\" >/opt/check_order.py");
    let instruction = fs::read_to_string(user.path("task/instruction.md")).unwrap();
    user.write("task/instruction.md", instruction + "Try it with /opt/check_order.py.\n");
    assert_eq!(warnings(&user), "");
}

#[test]
fn an_answer_that_the_solution_only_digs_out_draws_a_warning() {
    let lost = format!("echo \"$FILE\" >order.py; {COMMIT} -am fix; git reset -q --hard base");
    let user = planting("solution/order.py", &lost);
    fs::remove_file(user.path("task/solution/order.py")).unwrap();
    user.write("task/solution/solve.sh", "cd /app && git reset --hard 'HEAD@{1}'\n");
    assert_says(&warnings(&user), "its image holds 100% of the solution's result");
}

#[test]
fn a_dirty_work_tree_draws_a_warning_that_names_its_files() {
    let user =
        planting("instruction.md", "echo built >build.log; mkdir __pycache__; touch __pycache__/a");
    assert_says(&warnings(&user), "(1 in all): build.log");
}

#[test]
fn repeating_the_self_check_measures_flakiness() {
    let user = User::operator();
    copy_task(&user, "build-order", "task");
    user.ok(&ADD);
    let added = user.json(&[&ADD[..], &["--repeat", "2"]].concat());
    assert_eq!((&added[0]["status"], &added[0]["repeated"]), (&"unchanged".into(), &2.into()));

    fs::remove_file(user.path("task/tests/config.json")).unwrap();
    let toss = "echo $((RANDOM % 2)) >/logs/verifier/reward.txt; exit; mkdir -p";
    edit(&user, "task/tests/test.sh", "mkdir -p", toss);
    // All thirty tosses fall alike once in 2^29 runs.
    let told = user.fails(1, &[&ADD[..], &["--repeat", "30"]].concat());
    assert_says(&told, "the tests are flaky\n  the reference solution got 0 in ");
    assert_says(&told, " of 30, and 1 in ");
}
