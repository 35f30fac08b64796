use benchproof_analysis as analysis;
use benchproof_analysis::Flaky;
use benchproof_rules::{Fraction, Label, LoggedGrade};
use serde_json::{Value, json};

use super::list::in_play;
use crate::context::Context;
use crate::failure::Result;
use crate::ui::count;

/// List the tasks whose equal derivations were given different rewards
///
/// Only repeated gradings can show this: those of `grade --confirm`, of a policy that wants two
/// graders, or of an auditor who pushes replays.
#[derive(clap::Args)]
pub(super) struct Args {
    /// Only this benchmark's
    #[arg(long, value_name = "NAME")]
    benchmark: Option<Label>,
}

pub(super) fn run(context: &Context, args: &Args) -> Result {
    let archive = context.archive()?;
    let ledger = archive.ledger();
    let wanted = in_play(ledger, args.benchmark.as_ref())?;
    let (mut json, mut lines) = (Vec::new(), Vec::new());
    for Flaky { task: version, repeated, disagreements } in analysis::flaky_tasks(ledger) {
        if wanted.iter().all(|task| task.id != version.id) {
            continue;
        }
        let (task, quarantined) = (&version.task, ledger.is_quarantined(version));
        lines.push(format!(
            "{} in {}{}: {} of {} disagreed",
            task.name,
            task.benchmark,
            if quarantined { " (quarantined)" } else { "" },
            disagreements.len(),
            count(repeated, "repeated derivation"),
        ));
        let mut listed = Vec::new();
        for (submission, grades) in disagreements {
            let said =
                |grade: &&LoggedGrade| format!("{} in grade {}", reward(grade), grade.id.short());
            let said: Vec<String> = grades.iter().map(said).collect();
            lines.push(format!("  submission {}: {}", submission.short(), said.join(", ")));
            let grades: Value = grades.into_iter().map(grade_json).collect();
            listed.push(json!({"submission": submission, "grades": grades}));
        }
        json.push(json!({
            "benchmark": task.benchmark, "name": task.name, "quarantined": quarantined,
            "repeated": repeated, "disagreements": listed,
        }));
    }
    if lines.is_empty() {
        lines.push("No equal derivations have disagreed".to_owned());
    }
    context.ui.result(&json, || lines.join("\n"))
}

fn reward(grade: &LoggedGrade) -> String {
    grade.outcome.reward().map(Fraction::decimal).unwrap_or_default()
}

fn grade_json(grade: &LoggedGrade) -> Value {
    json!({"id": grade.id, "grader": grade.grader.fingerprint(), "reward": reward(grade)})
}
