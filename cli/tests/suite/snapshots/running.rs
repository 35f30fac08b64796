//! Runs of scripted agents, and what is kept of them.

use std::fs;

use super::transcript::Transcript;
use super::{copy, prepare, text, with_task};

/// Spends a million tokens and hangs, unless it is resumed.
const SPENDER: &str = r#"[ -z "$BENCHPROOF_RESUMED" ] || exit 0
echo '{"schema_version": "ATIF-v1.7", "steps": [{"source": "agent", "metrics": {"prompt_tokens": 1000000}}]}' > /logs/agent/trajectory.json
sleep 1000"#;

#[test]
fn runs() {
    let (user, mut transcript) = (with_task(), Transcript::default());
    copy(&user, "tasks/programming/build-order", "broken");
    user.write("broken/environment/setup.sh", "exit 1\n");
    user.write("leak.sh", format!("echo ghp_{}\n", "a1B2c3D4e5F6".repeat(3)));
    user.write("empty.diff", "");
    transcript.run_all(
        &user,
        "run task --agent command --script leak.sh --model m --effort low -o one
        run task broken --agent nop -o several
        run task --agent absent -o none
        seal --task task --patch empty.diff --agent mine -o sealed",
    );
    prepare(&user, "task add task --benchmark b --skip-self-check");
    user.write("task/instruction.md", "Do nothing.");
    transcript.run(&user, "run task --agent nop -o drifted");
    transcript.run(&user, "run task --agent nop -o drifted --allow-task-drift");
    transcript.check("runs");
}

#[test]
fn checkpoints() {
    let (user, mut transcript) = (with_task(), Transcript::default());
    transcript.vary("elapsed_ms");
    user.write("spender.sh", SPENDER);
    let run = "run task --agent command --script spender.sh --model m --max-tokens 1000 \
        --checkpoint-every 200ms -o out";
    let id = text(&transcript.run(&user, run)["run"]);
    transcript.run_all(
        &user,
        &format!(
            "checkpoints
            resume --max-tokens 2000000
            checkpoints
            checkpoints --all
            checkpoints discard {id}"
        ),
    );
    transcript.check("checkpoints");
}

#[test]
fn upkeep() {
    let (user, mut transcript) = (with_task(), Transcript::default());
    // It must not find what other tests have left.
    fs::create_dir(user.path("tmp")).unwrap();
    let clean_up = |transcript: &mut Transcript| {
        transcript.run_with(&user, "cleanup --sandbox builtin --json", |command| {
            command.env("TMPDIR", user.path("tmp"));
        });
    };
    clean_up(&mut transcript);
    prepare(&user, "task add task --benchmark b --skip-self-check");
    prepare(&user, "run task --agent command --command true -o out");
    prepare(&user, "push out");
    clean_up(&mut transcript);
    transcript.run_all(
        &user,
        "doctor --sandbox builtin --agent nop
        doctor --sandbox builtin
        image save -o images.tar",
    );
    transcript.check("upkeep");
}
