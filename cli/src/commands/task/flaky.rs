use benchproof_analysis::{Disagreement, DisputedGrade, FlakyTask, flaky_in_play};
use benchproof_rules::Label;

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
    let tasks = flaky_in_play(archive.ledger(), args.benchmark.as_ref())?;
    let mut lines = Vec::new();
    for FlakyTask { benchmark, name, quarantined, repeated, disagreements } in &tasks {
        lines.push(format!(
            "{name} in {benchmark}{}: {} of {} disagreed",
            if *quarantined { " (quarantined)" } else { "" },
            disagreements.len(),
            count(*repeated, "repeated derivation"),
        ));
        for Disagreement { submission, grades } in disagreements {
            let said = |it: &DisputedGrade| format!("{} in grade {}", it.reward, it.id.short());
            let said: Vec<String> = grades.iter().map(said).collect();
            lines.push(format!("  submission {}: {}", submission.short(), said.join(", ")));
        }
    }
    if lines.is_empty() {
        lines.push("No equal derivations have disagreed".to_owned());
    }
    context.ui.result(&tasks, || lines.join("\n"))
}
