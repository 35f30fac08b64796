mod diff;
mod history;
mod tasks;
mod text;

use std::collections::BTreeMap;

use benchproof_analysis::{Board, CompositeFigures, Field, Figures, Ranked, policy_fields};
use benchproof_objects::Id;
use benchproof_rules::Label;
use benchproof_rules::records::{Policy, Volunteers};
use serde::Serialize;

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::results::{ViewArgs, reported_hint, warn_of_unlike_tasks};

/// Derive the leaderboard from the log
#[derive(clap::Args, Default)]
pub(crate) struct Args {
    #[command(flatten)]
    view: ViewArgs,
    /// The k of pass@k [default: the most samples that a cell has]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u64).range(1..))]
    pass_at: Option<u64>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    Diff(diff::Args),
    History(history::Args),
    Tasks(tasks::Args),
}

#[derive(Serialize)]
struct Output<'a> {
    id: Id,
    log_size: u64,
    policy: BTreeMap<&'static str, Field>,
    rows: &'a [Figures<'a>],
    combined: &'a [Label],
    composite: &'a [CompositeFigures<'a>],
    hint: Option<&'a str>,
    benchmarks: BTreeMap<&'a Label, Ranked>,
    selection: Option<&'a str>,
}

pub(super) fn run(context: &Context, Args { view, pass_at, command }: Args) -> Result {
    match (command, pass_at) {
        (None, k) => show(context, &view, k),
        (Some(_), Some(_)) => Err(Failure::input("--pass-at applies only to the board itself")),
        (Some(Command::Diff(args)), None) => diff::run(context, &view, args),
        (Some(Command::History(args)), None) => history::run(context, &view, args),
        (Some(Command::Tasks(args)), None) => tasks::run(context, &view, args),
    }
}

fn show(context: &Context, asked: &ViewArgs, k: Option<u64>) -> Result {
    let archive = context.archive()?;
    let ledger = asked.ledger(&archive)?;
    let view = asked.view(context, &ledger)?;
    let Board { id, node: board } = Board::derive(&archive, &view.tally)?;
    let most = view.most_samples().max(1);
    if k > Some(most) {
        context.ui.warn(format!("no cell has more samples than {most}, so this is pass@{most}"));
    }
    let k = k.map(|k| k.min(most));
    let (figures, hint) = (view.figures(k), reported_hint(&view));
    let mut composite = CompositeFigures::of(&board, &figures);
    composite.retain(|_| view.shows_composite());

    let json = Output {
        id,
        log_size: board.log_size,
        policy: policy_fields(&board.policy),
        rows: &figures,
        combined: &board.combined,
        composite: &composite,
        hint: hint.as_deref(),
        benchmarks: figures.iter().map(|it| (&it.row.benchmark, it.ranked)).collect(),
        selection: view.tally.selection.as_deref(),
    };
    warn_of_unlike_tasks(context, &figures);
    context.ui.result(&json, || {
        let mut parts = text::benchmarks(&figures, &board.policy);
        parts.extend(text::composite(&composite, &board));
        if parts.is_empty() && hint.is_none() {
            parts.push(format!("There are no {} results yet.", board.policy.tier));
        }
        parts.extend(hint.clone());
        let (size, policy) = (board.log_size, &board.policy);
        let open = if policy.volunteers == Volunteers::Anyone { ", anyone's runs" } else { "" };
        let Policy { name, tier, .. } = policy;
        parts.extend(json.selection.map(|it| format!("This is a selection ({it}) from:")));
        parts.push(format!("Board {id}\nLog size {size}, policy {name} ({tier}{open})"));
        parts.join("\n\n")
    })
}
