use std::path::{Path, PathBuf};

use benchproof_analysis::{Board, Export, Paper, every_eval_ever};
use benchproof_objects::Id;
use benchproof_store::{FilesIo, durable};
use serde::Serialize;

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::results::{ViewArgs, reported_hint, warn_of_unlike_tasks};
use crate::ui::count;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A file, or for every-eval-ever a new folder [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The last four are only for the board [default: as FILE ends, or csv]
    #[arg(long, value_enum)]
    format: Option<Format>,
    #[command(flatten)]
    view: ViewArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Csv,
    Tsv,
    Json,
    Jsonl,
    Markdown,
    Latex,
    Svg,
    EveryEvalEver,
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

impl Format {
    fn of(path: Option<&Path>) -> Result<Self> {
        let end = path.and_then(Path::extension).unwrap_or_default().to_string_lossy();
        Ok(match &*end.to_lowercase() {
            "" | "csv" | "txt" => Self::Csv,
            "tsv" => Self::Tsv,
            "json" => Self::Json,
            "jsonl" | "ndjson" => Self::Jsonl,
            "md" | "markdown" => Self::Markdown,
            "tex" => Self::Latex,
            "svg" => Self::Svg,
            _ => {
                return Err(Failure::input(format!("no export is a .{end} file"))
                    .hint("end its name with .csv, .tsv, .json, .jsonl, .md, .tex or .svg, or pass --format"));
            }
        })
    }
}

pub(super) fn run(context: &Context, args: Args, rows: Rows) -> Result {
    let output = args.output.as_deref();
    let format = args.format.map_or_else(|| Format::of(output), Ok)?;
    let archive = context.archive()?;
    let ledger = args.view.ledger(&archive)?;
    let view = args.view.view(context, &ledger)?;
    let board = Board::derive(&archive, &view.tally)?;
    reported_hint(&view).inspect(|hint| context.ui.note(hint));
    let (export, figures) = match rows {
        Rows::Board => (Export::of_rows(&view, &board), view.figures(None)),
        Rows::Runs => (Export::of_runs(&view, &board), Vec::new()),
    };
    warn_of_unlike_tasks(context, &figures);

    if context.ui.is_json() && output.is_none() {
        if args.format.is_some() {
            return Err(Failure::input("--json and --format both say what to print")
                .hint("leave one out, or write the table to a file with -o"));
        }
        return context.ui.result(&export.into_objects().collect::<Vec<_>>(), String::new);
    }
    let (written, log_size) = (export.row_count(), board.node.log_size);
    let paper = || Paper::new(&view, &figures, &board);
    let bytes = match (format, rows, output) {
        (Format::Csv, ..) => Some(export.into_csv(b',')?),
        (Format::Tsv, ..) => Some(export.into_csv(b'\t')?),
        (Format::Json, ..) => {
            Some(serde_json::to_vec_pretty(&export.into_objects().collect::<Vec<_>>())?)
        }
        (Format::Jsonl, ..) => Some(export.into_json_lines()?),
        (_, Rows::Board, _) if written == 0 => return Err(Failure::input("the board has no rows")),
        (_, Rows::Runs, _) => return Err(Failure::input("that format is only for `export board`")),
        (Format::Markdown, ..) => Some(paper().markdown().into()),
        (Format::Latex, ..) => Some(paper().latex().into()),
        (Format::Svg, ..) => Some(paper().svg().into()),
        (Format::EveryEvalEver, _, None) => {
            return Err(Failure::input("every-eval-ever is a folder").hint("name it with -o"));
        }
        (Format::EveryEvalEver, _, Some(folder)) => {
            every_eval_ever(&view, &figures, &board)?.write_folder(folder)?;
            None
        }
    };
    let Some(path) = output else { return context.ui.bytes(&bytes.unwrap_or_default()) };
    bytes.map(|bytes| durable::write(path, &bytes)).transpose()?;
    let file = &path.to_string_lossy();
    context.ui.result(&Written { file, rows: written, board: board.id, log_size }, || {
        format!("{file}: {}, at log size {log_size}", count(written, "row"))
    })
}
