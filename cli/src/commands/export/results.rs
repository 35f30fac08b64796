use std::path::PathBuf;

use benchproof_analysis as analysis;
use benchproof_formats::reported::write_csv;
use benchproof_objects::Objects;
use benchproof_rules::RowTally;
use benchproof_rules::records::Leaderboard;
use benchproof_store::durable;
use serde_json::{Map, Value, json};

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::results::View;
use crate::results::columns::{self, Column};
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
    view: View,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Csv,
    Jsonl,
}

#[derive(Clone, Copy)]
pub(super) enum Rows {
    Board,
    Trials,
}

pub(super) fn run(context: &Context, args: Args, rows: Rows) -> Result {
    let (archive, view) = (context.archive()?, &args.view);
    let ledger = view.ledger(&archive)?;
    let tally = view.tally(context, &ledger)?;
    let board = tally.leaderboard(&|size| archive.log().root_at(size));
    view.reported_hint(&tally).inspect(|hint| context.ui.note(hint));
    match rows {
        Rows::Board => {
            let mut figures = analysis::figures(&tally, None);
            figures.retain(|it| view.shows(&it.row.benchmark));
            let fields = columns::of_rows();
            let header = [names(&fields), vec!["composite_iq".to_owned()]].concat();
            let rows = figures.iter().map(|it| {
                let mut values = values(&fields, it);
                let combined = board.combined.contains(&it.row.benchmark);
                let composite =
                    board.composite.iter().find(|row| row.contestant == it.row.contestant);
                values.push(columns::decimal(composite.filter(|_| combined).map(|row| &row.iq)));
                values
            });
            write(context, &args, &board, header, rows)
        }
        Rows::Trials => {
            let shown = tally.rows.iter().filter(|it| view.shows(&it.row.benchmark));
            let mut runs: Vec<_> = shown.flat_map(RowTally::runs).collect();
            runs.sort_by_key(|run| run.place());
            let fields = columns::of_trials();
            let rows = runs.into_iter().map(|run| values(&fields, &(run, tally.ledger)));
            write(context, &args, &board, names(&fields), rows)
        }
    }
}

fn names<T>(fields: &[Column<T>]) -> Vec<String> {
    fields.iter().map(|(name, _)| (*name).to_owned()).collect()
}

fn values<T>(fields: &[Column<T>], item: &T) -> Vec<Value> {
    fields.iter().map(|(_, get)| get(item)).collect()
}

/// Every row ends with what reproduces it, so that it still says so once it is copied elsewhere.
fn write(
    context: &Context,
    args: &Args,
    board: &Leaderboard,
    mut header: Vec<String>,
    rows: impl ExactSizeIterator<Item = Vec<Value>>,
) -> Result {
    let (id, written) = (Objects::new().put_node(board)?.id(), rows.len());
    let mut origin = vec![json!(id), json!(board.log_size)];
    origin.extend(values(&columns::of_policy(), &board.policy));
    header.extend(["board", "log_size", "policy"].map(String::from));
    header.extend(names(&columns::of_policy()).iter().skip(1).map(|key| format!("policy_{key}")));
    let rows = rows.map(|row| [row, origin.clone()].concat());
    let object = |row: Vec<Value>| header.iter().cloned().zip(row).collect::<Map<_, _>>();

    if context.ui.is_json() && args.output.is_none() {
        if args.format.is_some() {
            return Err(Failure::input("--json and --format both say what to print")
                .hint("leave one out, or write the table to a file with -o"));
        }
        return context.ui.result(&rows.map(object).collect::<Vec<_>>(), String::new);
    }
    let extension = args.output.as_ref().and_then(|path| path.extension());
    let says_lines = |it: &&str| extension.is_some_and(|end| end.eq_ignore_ascii_case(it));
    let implied =
        if ["jsonl", "ndjson"].iter().any(says_lines) { Format::Jsonl } else { Format::Csv };
    let bytes = match args.format.unwrap_or(implied) {
        Format::Csv => write_csv(&header, rows)?,
        Format::Jsonl => {
            let lines = rows.map(|row| format!("{}\n", Value::Object(object(row))));
            lines.collect::<String>().into_bytes()
        }
    };
    let Some(path) = &args.output else { return context.ui.bytes(&bytes) };
    durable::write(path, &bytes)?;
    let (size, file) = (board.log_size, path.display());
    let json = json!({"file": file.to_string(), "rows": written, "board": id, "log_size": size});
    context.ui.result(&json, || format!("{file}: {}, at log size {size}", count(written, "row")))
}
