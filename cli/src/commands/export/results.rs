use std::path::PathBuf;

use benchproof_analysis::{Board, Export};
use benchproof_objects::Id;
use benchproof_store::durable;
use serde::Serialize;

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::results::{ViewArgs, reported_hint};
use crate::ui::count;

#[derive(clap::Args)]
pub(super) struct Args {
    /// [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// [default: jsonl if FILE ends in .jsonl or .ndjson, and otherwise csv]
    #[arg(long, value_enum)]
    format: Option<Format>,
    #[command(flatten)]
    view: ViewArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Csv,
    Jsonl,
}

#[derive(Clone, Copy)]
pub(super) enum Rows {
    Board,
    Runs,
}

#[derive(Serialize)]
struct Written<'a> {
    file: &'a str,
    rows: usize,
    board: Id,
    log_size: u64,
}

pub(super) fn run(context: &Context, args: Args, rows: Rows) -> Result {
    let archive = context.archive()?;
    let ledger = args.view.ledger(&archive)?;
    let view = args.view.view(context, &ledger)?;
    let board = Board::derive(&archive, &view.tally)?;
    reported_hint(&view).inspect(|hint| context.ui.note(hint));
    let export = match rows {
        Rows::Board => Export::of_rows(&view, &board),
        Rows::Runs => Export::of_runs(&view, &board),
    };

    if context.ui.is_json() && args.output.is_none() {
        if args.format.is_some() {
            return Err(Failure::input("--json and --format both say what to print")
                .hint("leave one out, or write the table to a file with -o"));
        }
        return context.ui.result(&export.into_objects().collect::<Vec<_>>(), String::new);
    }
    let extension = args.output.as_ref().and_then(|path| path.extension());
    let says_lines = |it: &&str| extension.is_some_and(|end| end.eq_ignore_ascii_case(it));
    let implied =
        if ["jsonl", "ndjson"].iter().any(says_lines) { Format::Jsonl } else { Format::Csv };
    let (rows, log_size) = (export.row_count(), board.node.log_size);
    let bytes = match args.format.unwrap_or(implied) {
        Format::Csv => export.into_csv()?,
        Format::Jsonl => export.into_json_lines()?,
    };
    let Some(path) = &args.output else { return context.ui.bytes(&bytes) };
    durable::write(path, &bytes)?;
    let file = &path.to_string_lossy();
    context.ui.result(&Written { file, rows, board: board.id, log_size }, || {
        format!("{file}: {}, at log size {log_size}", count(rows, "row"))
    })
}
