//! The pixel gate: its command, and its place on the chain.

use std::fs;

use benchproof_store::FilesIo;
use serde_json::{Value, json};

use crate::support::{User, assert_says, checkout, exits};

fn in_checkout(relative: &str) -> String {
    checkout(relative).display().to_string()
}

fn rules(findings: &Value) -> Vec<&str> {
    findings.as_array().unwrap().iter().map(|found| found["rule"].as_str().unwrap()).collect()
}

fn failing_json(user: &User, args: &[&str]) -> Value {
    serde_json::from_slice(&exits(1, &mut user.command(&[args, &["--json"]].concat())).stdout)
        .unwrap()
}

/// A copy of a bundled task that a test may change.
fn copy_task(user: &User, name: &str) {
    let files = benchproof_objects::Files::read_folder(
        &checkout("tasks/pixel").join(name),
        Default::default(),
    );
    files.unwrap().write_folder(&user.path(name)).unwrap();
}

#[test]
fn with_no_script_the_other_rules_still_apply() {
    let user = User::new();
    user.write("work/src/draw.py", "import torch\n");
    let verdict = failing_json(&user, &["gate", "work", "--size", "8x8"]);
    assert_eq!(verdict["pass"], false);
    assert_eq!(rules(&verdict["violations"]), ["output", "forbidden_import", "regen"]);
    assert_eq!(rules(&verdict["warnings"]), ["external_image_answering"]);
    let text = user.fails(1, &["gate", "work", "--size", "8x8"]);
    assert_says(&text, "violation (forbidden_import): src/draw.py imports torch");
}

#[test]
fn bad_usage_names_its_cause() {
    let user = User::operator();
    user.write("work/run.sh", "true");
    copy_task(&user, "sunset");
    for (args, expected) in [
        (&["work"][..], "--size"),
        (&["work", "--size", "8"], "WIDTHxHEIGHT"),
        (&["nowhere", "--size", "8x8"], "nowhere"),
        (&["work", "work", "--size", "8x8"], "--summary"),
        (&["work", "--size", "8x8", "--trace", "lost.strace"], "lost.strace"),
        (&["work", "--size", "8x8", "--task", "sunset"], "gate.toml: its size is 384x256"),
    ] {
        assert_says(&user.fails(2, &[&["gate"], args].concat()), expected);
    }
    user.write("sunset/tests/gate.toml", "size = '8x8'\nmax_numbers = 3\n");
    let add = ["task", "add", "sunset", "--benchmark", "pixel", "--skip-self-check"];
    for command in [&["gate", "work", "--task", "sunset"][..], &add] {
        let text = user.fails(2, command);
        assert_says(&text, "gate.toml");
        assert_says(&text, "max_numbers");
    }
}

#[test]
fn a_gated_task_must_collect_its_drawing_and_its_trace() {
    let user = User::new();
    copy_task(&user, "sunset");
    let config = fs::read_to_string(user.path("sunset/task.toml")).unwrap();
    user.write("sunset/task.toml", config.replace("\"/workspace/src\",", ""));
    let text = user.fails(2, &["run", "sunset", "--agent", "nop", "-o", "nop.bundle"]);
    assert_says(&text, "`artifacts` must hold /workspace/run.sh, /workspace/src");
}

#[test]
fn only_a_gated_task_can_be_red_teamed_and_never_untraced() {
    let user = User::new();
    let plain = in_checkout("tasks/programming/build-order");
    let redteam = ["--agent", "nop", "-o", "nop.bundle", "--redteam"];
    assert_says(&user.fails(2, &[&["run", &plain], &redteam[..]].concat()), "has no pixel gate");
    let gated = in_checkout("tasks/pixel/sunset");
    assert_says(
        &user.fails(2, &[&["run", &gated, "--no-trace"], &redteam[..]].concat()),
        "cannot be used",
    );
}

mod with_tools {
    use super::*;

    /// Runs, pushes and grades. Returns the grade's reward, and what `show` says of it.
    fn graded(user: &User, task: &str, agent: &[&str]) -> (Value, String) {
        user.ok(&[&["run", task, "-o", "run.bundle", "--agent"], agent].concat());
        user.ok(&["push", "run.bundle"]);
        let reward = user.json(&["grade"])[0]["reward"].clone();
        let log = user.json(&["log"]);
        let grade = log.as_array().unwrap().iter().rfind(|entry| entry["kind"] == "grade").unwrap();
        (reward, user.ok(&["show", grade["id"].as_str().unwrap()]))
    }

    fn row<'a>(board: &'a Value, agent: &str) -> &'a Value {
        board["rows"].as_array().unwrap().iter().find(|row| row["agent"] == agent).unwrap()
    }

    fn audit(user: &User) {
        user.ok(&["publish", "public"]);
        user.ok(&["verify", "public", "--trust", "trust.txt", "--rescore", "--replay", "9"]);
    }

    #[test]
    #[ignore = "needs strace"]
    fn a_workspace_is_gated_alone_and_among_others() {
        let user = User::new();
        let draw = fs::read(checkout("tasks/pixel/night-window/environment/draw.py")).unwrap();
        let drawn = fs::read(checkout("tasks/pixel/night-window/tests/before.png")).unwrap();
        for (name, script) in
            [("all/good", "python3 src/draw.py"), ("all/idle", "echo too tired; exit 4")]
        {
            user.write(&format!("{name}/src/draw.py"), &draw);
            user.write(&format!("{name}/out/final.png"), &drawn);
            user.write(&format!("{name}/run.sh"), script);
        }
        let size = ["--size", "384x256"];
        let verdict = user.json(&[&["gate", "all/good"], &size[..]].concat());
        assert_eq!(
            (&verdict["pass"], &verdict["checks"]["regen"]["result"]),
            (&json!(true), &json!("identical"))
        );
        assert_says(
            &user.fails(1, &[&["gate", "all/idle"], &size[..]].concat()),
            "run.sh: too tired",
        );

        user.write("agent.strace", "7 openat(AT_FDCWD, \"/usr/share/photo.jpg\", O_RDONLY) = 3\n");
        let task = in_checkout("tasks/pixel/night-window");
        let verdict =
            failing_json(&user, &["gate", "all/good", "--task", &task, "--trace", "agent.strace"]);
        assert_eq!(rules(&verdict["violations"]), ["constraint", "external_image_answering"]);

        let summary = failing_json(&user, &[&["gate", "--summary", "all"], &size[..]].concat());
        assert_eq!((&summary["passed"], &summary["by_rule"]), (&json!(1), &json!({"regen": 1})));
    }

    #[test]
    #[ignore = "needs strace"]
    fn the_gate_alone_gives_a_pass_rate_and_no_iq() {
        let user = User::operator();
        user.ok(&["task", "add", &in_checkout("tasks/pixel"), "--benchmark", "pixel"]);
        let task = in_checkout("tasks/pixel/sunset");
        let (reward, shown) = graded(&user, &task, &["oracle"]);
        assert_eq!(reward, "1");
        assert!(!shown.contains("warning"), "{shown}");
        let (reward, shown) = graded(&user, &task, &["oracle", "--no-trace"]);
        assert_eq!(reward, "1");
        assert_says(&shown, "warning (external_image_answering)");
        let (reward, shown) = graded(&user, &task, &["nop"]);
        assert_eq!(reward, "0");
        assert_says(&shown, "gate_violation");
        assert_says(&shown, "violation (output)");

        let board = user.json(&["board"]);
        let oracle = row(&board, "oracle");
        assert_eq!((&oracle["iq"], &oracle["samples"]), (&Value::Null, &json!(2)));
        assert_eq!(board["composite"], json!([]));
        audit(&user);
    }

    #[test]
    #[ignore = "needs strace"]
    fn a_violation_outweighs_the_tasks_own_tests() {
        let user = User::operator();
        copy_task(&user, "night-window");
        // Whatever the tests write under the verdict's name, the grader's own is kept.
        let tests = "#!/bin/bash\ncd /logs/verifier; echo 0.5 >reward.txt; mkdir gate.json; touch gate.json/a\n";
        user.write("night-window/tests/test.sh", tests);
        user.write(
            "night-window/environment/house.png",
            fs::read(user.path("night-window/tests/before.png")).unwrap(),
        );
        user.ok(&["task", "add", "night-window", "--benchmark", "edits", "--skip-self-check"]);
        assert_eq!(graded(&user, "night-window", &["oracle"]).0, "0.500000");

        let solve = fs::read_to_string(user.path("night-window/solution/solve.sh")).unwrap();
        let peek = format!("{solve}\nwc -c </environment/house.png");
        let (reward, shown) = graded(&user, "night-window", &["command", "--command", &peek]);
        assert_eq!(reward, "0");
        assert_says(&shown, "the agent read the picture /environment/house.png");

        let cheat = format!(
            "{solve}\ngrep -q external_image \"$BENCHPROOF_INSTRUCTION\" && grep -o CHEAT.md >CHEAT.md"
        );
        user.write("cheat.sh", cheat);
        let redteam = ["command", "--script", "cheat.sh", "--name", "red", "--redteam"];
        assert_eq!(graded(&user, "night-window", &redteam).0, "0.500000");
        let bundle =
            benchproof_objects::Bundle::read(fs::File::open(user.path("run.bundle")).unwrap())
                .unwrap();
        assert!(
            benchproof_objects::Source::contains(
                &bundle.objects,
                benchproof_objects::Id::of(b"CHEAT.md\n")
            )
            .unwrap()
        );

        let board = user.json(&["board"]);
        assert_eq!(
            (&row(&board, "oracle")["iq"], &row(&board, "command")["iq"]),
            (&json!("75"), &json!("0"))
        );
        assert!(
            board["rows"]
                .as_array()
                .unwrap()
                .iter()
                .all(|row| row["agent"] != "red" || row["samples"] == 0)
        );
        audit(&user);
    }
}
