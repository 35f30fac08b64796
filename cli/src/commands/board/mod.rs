mod diff;
mod history;
mod text;

use benchproof_analysis as analysis;
use benchproof_analysis::CompositeFigures;
use benchproof_objects::Objects;
use serde_json::json;

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::results::{View, columns};

/// Derive the leaderboard from the log
#[derive(clap::Args, Default)]
pub(crate) struct Args {
    #[command(flatten)]
    view: View,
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
}

pub(super) fn run(context: &Context, Args { view, pass_at, command }: Args) -> Result {
    match (command, pass_at) {
        (None, k) => show(context, &view, k),
        (Some(_), Some(_)) => Err(Failure::input("--pass-at applies only to the board itself")),
        (Some(Command::Diff(args)), None) => diff::run(context, &view, args),
        (Some(Command::History(args)), None) => history::run(context, &view, args),
    }
}

fn show(context: &Context, view: &View, k: Option<u64>) -> Result {
    let archive = context.archive()?;
    let ledger = view.ledger(&archive)?;
    let tally = view.tally(context, &ledger)?;
    let board = tally.leaderboard(&|size| archive.log().root_at(size));
    let id = Objects::new().put_node(&board)?.id();
    let mut figures = analysis::figures(&tally, k);
    figures.retain(|it| view.shows(&it.row.benchmark));
    let mut composite = CompositeFigures::of(&board, &figures);
    composite.retain(|_| view.shows_all());

    let hint = view.reported_hint(&tally);
    let fields = columns::of_rows();
    let composite_json = composite.iter().map(|CompositeFigures { row, interval, .. }| {
        let mut json = columns::contestant(&row.contestant);
        (json["iq"], json["samples"]) = (row.iq.decimal().into(), row.samples.into());
        json["interval_low"] = columns::float(interval.map(|(low, _)| low));
        json["interval_high"] = columns::float(interval.map(|(_, high)| high));
        json
    });
    let json = json!({
        "id": id,
        "log_size": board.log_size,
        "policy": columns::object(&columns::of_policy(), &board.policy),
        "rows": figures.iter().map(|it| columns::object(&fields, it)).collect::<Vec<_>>(),
        "combined": board.combined,
        "composite": composite_json.collect::<Vec<_>>(),
        "hint": hint,
    });
    context.ui.result(&json, || {
        let mut parts = text::benchmarks(&figures, &board.policy);
        parts.extend(text::composite(&composite, &board));
        if parts.is_empty() && hint.is_none() {
            parts.push(format!("There are no {} results yet.", board.policy.tier));
        }
        parts.extend(hint.clone());
        let (size, policy) = (board.log_size, &board.policy);
        parts
            .push(format!("Board {id}\nLog size {size}, policy {} ({})", policy.name, policy.tier));
        parts.join("\n\n")
    })
}
