use benchproof_analysis::words::Scale;
use benchproof_analysis::{Comparison, TaskMeans, View, compare};
use benchproof_rules::records::{Contestant, Policy};

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::results::{ViewArgs, no_row};
use crate::table::Table;
use crate::ui::count;

/// Compare two rows on the tasks that both have run
///
/// Pairing by task takes the tasks' own difficulty out, so it tells apart rows whose intervals
/// overlap on the board.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A model, or as much of agent/model/effort as names one row. With agent@version, one version's runs
    a: String,
    /// The row to subtract
    b: String,
    /// List the tasks on which they differ
    #[arg(long)]
    tasks: bool,
    #[command(flatten)]
    view: ViewArgs,
}

pub(super) fn two(context: &Context, a: &Contestant, b: &Contestant) -> Result {
    run(
        context,
        Args { a: a.to_string(), b: b.to_string(), tasks: false, view: ViewArgs::default() },
    )
}

pub(super) fn run(context: &Context, mut args: Args) -> Result {
    args.view.names = vec![args.a.clone(), args.b.clone()];
    let archive = context.archive()?;
    let ledger = args.view.ledger(&archive)?;
    let view = args.view.view(context, &ledger)?;
    let (a, b) = (find(&view, &args.a)?, find(&view, &args.b)?);
    let comparisons = compare(&view, [a, b], args.tasks);
    if comparisons.is_empty() {
        return Err(Failure::input(format!("{a} and {b} have samples of no task in common")));
    }
    let parts = comparisons.iter().map(|it| text(it, &view.tally.policy));
    context.ui.result(&comparisons, || parts.collect::<Vec<_>>().join("\n\n"))
}

fn find<'a>(view: &'a View<'_>, name: &str) -> Result<&'a Contestant> {
    match &view.named(name)[..] {
        [] => Err(no_row(view, name)),
        [who] => Ok(who),
        several => {
            let names: Vec<String> = several.iter().map(ToString::to_string).collect();
            Err(Failure::input(format!("{name:?} names {} rows", names.len()))
                .hint(format!("choose one of {}", names.join(", "))))
        }
    }
}

fn text(comparison: &Comparison<'_>, policy: &Policy) -> String {
    let Comparison { benchmark, a, b, a_ahead, b_ahead, .. } = comparison;
    let scale = Scale::new(a.score.measure, policy);
    let mut table = Table::new(&["", "Row", &scale.heading(), ">Tasks ahead"]);
    for (letter, side, ahead) in [("A", a, a_ahead), ("B", b, b_ahead)] {
        let score = scale.exact(&side.score.value.0);
        table.row([letter.into(), side.contestant.to_string(), score, ahead.to_string()]);
    }
    let margin = match comparison.interval {
        None => "with no interval, as it is the same on every task".to_owned(),
        Some(it) => {
            let reading = match (it.low > 0.0, it.high < 0.0) {
                (true, _) => "A is ahead",
                (_, true) => "B is ahead",
                _ => "these tasks do not tell them apart",
            };
            format!("95% interval {}: {reading}", scale.range(it.low, it.high))
        }
    };
    let (tasks, difference) =
        (count(comparison.tasks, "task"), scale.float(comparison.difference.0));
    let text = format!("{benchmark}: {tasks} in common\n{table}\nA - B is {difference}, {margin}");
    let Some(differing) = &comparison.differing else { return text };
    let mut table = Table::new(&["Task", ">A", ">B"]);
    for TaskMeans { task, a, b } in differing {
        table.row([task.to_string(), a.0.rounded(2), b.0.rounded(2)]);
    }
    format!("{text}\n\n{table}")
}
