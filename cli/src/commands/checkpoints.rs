use benchproof_runner::volunteer::{ListedRun, discard_runs, list_runs};
use serde::Serialize;

use crate::context::Context;
use crate::failure::Result;
use crate::table::{Table, or_dash};

/// List the runs that can be resumed, or discard some
///
/// A checkpoint is kept for 7 days. A bundle is kept until it has a receipt.
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Args {
    /// List finished runs too, with their bundles
    #[arg(long)]
    all: bool,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Delete runs, with their checkpoints and any bundle that was not pushed
    Discard {
        /// Runs, as they are listed
        #[arg(required = true, value_name = "RUN")]
        runs: Vec<String>,
    },
}

#[derive(Serialize)]
struct Discarded<'a> {
    discarded: &'a [String],
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    if let Some(Action::Discard { runs }) = args.action {
        let discarded = &discard_runs(&context.machine()?, &runs)?;
        let text = || format!("Discarded {}.", discarded.join(", "));
        return context.ui.result(&Discarded { discarded }, text);
    }
    let listed = list_runs(&context.machine()?, args.all)?;
    context.ui.result(&listed, || match listed.is_empty() {
        true => "There are no checkpoints.".to_owned(),
        false => table(&listed).to_string(),
    })
}

fn table(runs: &[ListedRun]) -> Table {
    let headings = ["Run", "State", "Task", "Agent", "Model", "Saved", ">Minutes", ">Tokens"];
    let mut table = Table::new(&headings);
    for run in runs {
        table.row([
            run.id.clone(),
            run.state.to_string(),
            run.task.to_string(),
            run.agent.clone(),
            or_dash(run.model.as_ref()),
            or_dash(run.saved_at.as_ref()),
            or_dash(run.elapsed_ms.map(|ms| ms / 60_000)),
            or_dash(run.tokens),
        ]);
    }
    table
}
