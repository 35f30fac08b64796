use benchproof_analysis::{ListedTask, tasks_in_play};
use benchproof_rules::Label;

use crate::context::Context;
use crate::failure::Result;
use crate::table::{Table, or_dash};

/// List the tasks in play
#[derive(clap::Args)]
pub(super) struct Args {
    /// Only this benchmark's
    #[arg(long, value_name = "NAME")]
    benchmark: Option<Label>,
}

pub(super) fn run(context: &Context, args: &Args) -> Result {
    let archive = context.archive()?;
    let tasks = tasks_in_play(archive.ledger(), args.benchmark.as_ref())?;
    let tasks: Vec<_> = tasks.iter().map(|task| ListedTask::new(archive.ledger(), task)).collect();
    let mut table = Table::new(&["Benchmark", "Task", "Id", "Image", "Self-check", "Notes"]);
    for task in &tasks {
        let notes = [
            task.withheld.then_some("tests withheld"),
            (!task.scored).then_some("public example"),
            task.quarantined.then_some("quarantined"),
            task.refusal.map(|_| "cannot be replayed"),
        ];
        table.row([
            task.benchmark.to_string(),
            task.name.to_string(),
            task.id.short(),
            or_dash(task.image),
            task.self_check.to_string(),
            notes.into_iter().flatten().collect::<Vec<_>>().join(", "),
        ]);
    }
    context.ui.result(&tasks, || table)
}
