use benchproof_analysis::{TaskFigures, TaskKind, task_figures};

use crate::context::Context;
use crate::failure::Result;
use crate::results::{ViewArgs, keyword, reported_hint};
use crate::table::{Table, or_dash};
use crate::ui::count;

/// List the tasks, hardest first, and mark those that say little about the rows
#[derive(clap::Args)]
pub(super) struct Args {
    /// List only those that are `unsolved`, `saturated`, `flaky` or `inverted`
    #[arg(long, value_name = "KIND", value_parser = keyword::<TaskKind>)]
    only: Option<TaskKind>,
}

pub(super) fn run(context: &Context, asked: &ViewArgs, args: Args) -> Result {
    let archive = context.archive()?;
    let ledger = asked.ledger(&archive)?;
    let view = asked.view(context, &ledger)?;
    let all = task_figures(&view);
    let is_listed = |it: &&TaskFigures<'_>| args.only.is_none_or(|kind| it.kinds.contains(&kind));
    let text = |tasks: &[TaskFigures<'_>]| {
        let mut table = Table::new(&[
            "Task",
            ">Mean reward",
            ">Solved by",
            ">Flaky in",
            ">Correlation",
            "Kind",
        ]);
        for it in tasks.iter().filter(is_listed) {
            table.row([
                it.task.to_string(),
                format!("{:.3}", it.mean_reward.0),
                format!("{}/{}", it.solved_by, it.rows),
                or_dash(
                    (it.repeated_rows > 0)
                        .then(|| format!("{}/{}", it.flaky_rows, it.repeated_rows)),
                ),
                or_dash(it.correlation.map(|it| format!("{:.2}", it.0))),
                it.kinds.iter().map(|kind| kind.name()).collect::<Vec<_>>().join(", "),
            ]);
        }
        let number_of = |kind| tasks.iter().filter(|it| it.kinds.contains(&kind)).count();
        let kinds =
            TaskKind::ALL.map(|kind| format!("{} {}", number_of(kind), kind.name())).join(", ");
        format!("{table}\n{}: {}: {kinds}", tasks[0].benchmark, count(tasks.len(), "task"))
    };
    context.ui.result(&all.iter().filter(is_listed).collect::<Vec<_>>(), || {
        let tables = all.chunk_by(|a, b| a.benchmark == b.benchmark).map(text);
        let parts: Vec<_> = tables.chain(reported_hint(&view)).collect();
        if parts.is_empty() { "There are no results yet.".to_owned() } else { parts.join("\n\n") }
    })
}
