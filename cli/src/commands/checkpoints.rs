use benchproof_runner::{RunState, RunSummary, Runs};
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::Result;
use crate::running::machine;
use crate::table::{Table, or_dash};
use crate::ui::timestamp;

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

pub(super) fn run(context: &Context, args: Args) -> Result {
    let runs = Runs::of(&machine(context)?);
    if let Some(Action::Discard { runs: prefixes }) = args.action {
        let folders =
            prefixes.iter().map(|prefix| Ok(runs.open(prefix)?)).collect::<Result<Vec<_>>>()?;
        let ids: Vec<String> = folders.iter().map(|folder| folder.id.clone()).collect();
        folders.into_iter().try_for_each(|folder| folder.discard())?;
        let text = || format!("Discarded {}.", ids.join(", "));
        return context.ui.result(&json!({"discarded": ids}), text);
    }

    let mut listed = runs.list()?;
    listed.retain(|run| args.all || !matches!(run.state, RunState::Signed | RunState::Pushed));
    listed.sort_by_key(|run| run.checkpoint.as_ref().map(|checkpoint| checkpoint.saved_at));
    let json: Vec<Value> = listed.iter().map(to_json).collect();
    context.ui.result(&json, || match listed.is_empty() {
        true => "There are no checkpoints.".to_owned(),
        false => table(&listed).to_string(),
    })
}

fn to_json(run: &RunSummary) -> Value {
    let checkpoint = run.checkpoint.as_ref();
    json!({
        "id": run.id,
        "state": run.state.to_string(),
        "task": run.plan.task,
        "agent": run.plan.agent.agent,
        "agent_version": checkpoint.and_then(|it| it.agent_version()),
        "model": run.plan.model,
        "effort": run.plan.effort,
        "saved_at": checkpoint.map(|it| timestamp(it.saved_at)),
        "expires_at": checkpoint.map(|it| timestamp(it.expires())),
        "elapsed_ms": checkpoint.map(|it| it.elapsed_ms),
        "tokens": checkpoint.and_then(|it| it.tokens),
        "folder": run.folder,
        "bundle": run.bundle(),
    })
}

fn table(runs: &[RunSummary]) -> Table {
    let headings = ["Run", "State", "Task", "Agent", "Model", "Saved", ">Minutes", ">Tokens"];
    let mut table = Table::new(&headings);
    for RunSummary { id, state, plan, checkpoint, .. } in runs {
        let checkpoint = checkpoint.as_ref();
        table.row([
            id.clone(),
            state.to_string(),
            plan.task.to_string(),
            plan.agent.agent.clone(),
            or_dash(plan.model.as_ref()),
            or_dash(checkpoint.map(|it| timestamp(it.saved_at))),
            or_dash(checkpoint.map(|it| it.elapsed_ms / 60_000)),
            or_dash(checkpoint.and_then(|it| it.tokens)),
        ]);
    }
    table
}
