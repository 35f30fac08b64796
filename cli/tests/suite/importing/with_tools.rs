//! Files that the real tools write.

use std::process::Command;

use serde_json::json;

use super::{import, results, trials};
use crate::support::{User, assert_says, checkout, exits};

fn python(user: &User, args: &[&str]) {
    let mut python = Command::new("python3");
    exits(0, python.arg("-B").args(args).current_dir(user.path("")).env("HOME", user.path("")));
}

#[test]
#[ignore = "needs Python's inspect-ai"]
fn inspects_logs_give_their_accuracy_and_their_trajectories() {
    let user = User::operator();
    python(&user, &[checkout("cli/tests/suite/importing/run_inspect.py").to_str().unwrap()]);
    for format in ["eval", "json"] {
        assert!(!import(&user, format, format, &[]).contains("states"), "{format}");
        let fields = ["task", "reward", "input_tokens", "output_tokens"];
        assert_eq!(
            trials(&user, format, &fields),
            ["sums/1 1 200 20", "sums/2 1 200 20", "sums/3 0 200 20"]
        );
        let found = user.json(&[
            "search",
            "--tool",
            "add",
            "41",
            "--tier",
            "reported",
            "--benchmark",
            format,
        ]);
        assert_eq!(
            [&found["matching_runs"], &found["hits"][0]["task"]],
            [&json!(1), &json!("sums/2")]
        );
    }
}

#[test]
#[ignore = "needs Python's openpyxl"]
fn a_workbook_and_a_zipped_job_are_read() {
    let user = User::operator();
    let script = "import datetime, openpyxl
book = openpyxl.Workbook()
book.active.append(['Results for the paper'])
book.active.append([])
book.active.append(['Task', 'Model', 'Score', 'Date', 'Remark'])
book.active.append([101, 'm', 0.5, datetime.datetime(2026, 2, 1, 10, 30), 'a, \"b\"'])
book.active.append(['u', 'm', True, datetime.datetime(2026, 2, 3, 9, 0)])
book.save('book.xlsx')";
    python(&user, &["-c", script]);
    assert_says(&import(&user, "book.xlsx", "book", &[]), "Remark");
    let expected = ["101 1/2 2026-02-01T10:30:00Z", "u 1 2026-02-03T09:00:00Z"];
    assert_eq!(trials(&user, "book", &["task", "reward_fraction", "time"]), expected);

    let result = json!({
        "task_name": "t", "agent_info": {"name": "x", "model_info": {"name": "m"}},
        "verifier_result": {"rewards": {"reward": 1}},
    });
    user.write("job/t/result.json", result.to_string());
    python(&user, &["-m", "zipfile", "-c", "job.zip", "job"]);
    import(&user, "job.zip", "job", &[]);
    assert_eq!(results(&user, "job"), ["m t 1"]);
}
