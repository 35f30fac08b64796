//! Results as other tools and leaderboards publish them.

mod every_eval_ever;
pub(super) mod inspect;
mod inspect_trajectory;
mod swe_bench;
mod terminal_bench;

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use benchproof_rules::Fraction;
use serde_json::Value;
use walkdir::WalkDir;
use zip::ZipArchive;

use super::collection::Collection;
use super::error::{CollectError, Skipped};
use super::listed;
use super::paths::read_whole;
use crate::lenient::parse_json;
use crate::text::decode;

const MAX_DEPTH: usize = 64;

/// Of a folder that holds several, only the first is read: the rest repeat it, or are its logs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Format {
    TerminalBench,
    Inspect,
    EveryEvalEver,
    SweLeaderboards,
    SweSummary,
    SwePro,
    SweInstances,
}

impl Format {
    fn of(json: &Value) -> Option<Self> {
        let fields = json.as_object().filter(|fields| !fields.is_empty())?;
        Some(match () {
            () if json["results"][0]["trial_name"].is_string() => Self::TerminalBench,
            () if json["eval"]["task"].is_string() => Self::Inspect,
            () if json["evaluation_results"].is_array() => Self::EveryEvalEver,
            () if json["leaderboards"].is_array() => Self::SweLeaderboards,
            () if json["resolved_ids"].is_array() => Self::SweSummary,
            () if fields.values().all(Value::is_boolean) => Self::SwePro,
            () if fields.values().all(|it| it["resolved"].is_boolean()) => Self::SweInstances,
            () => return None,
        })
    }

    fn name(self) -> &'static str {
        match self {
            Self::TerminalBench => "Terminal-Bench's results",
            Self::Inspect => "Inspect's logs",
            Self::EveryEvalEver => "Every Eval Ever's files",
            Self::SweLeaderboards => "SWE-bench's leaderboards",
            Self::SweSummary => "SWE-bench's reports of runs",
            Self::SwePro => "SWE-bench Pro's results",
            Self::SweInstances => "SWE-bench's reports of instances",
        }
    }

    fn read(
        self,
        into: &mut Collection<'_>,
        path: &Path,
        json: &Value,
    ) -> Result<(), CollectError> {
        match self {
            Self::TerminalBench => terminal_bench::read(into, path, json),
            Self::Inspect => inspect::read_json(into, path, json),
            Self::EveryEvalEver => every_eval_ever::read(into, path, json),
            Self::SweLeaderboards => swe_bench::read_leaderboards(into, path, json),
            Self::SweSummary => swe_bench::read_summary(into, path, json),
            Self::SwePro | Self::SweInstances => swe_bench::read_instances(into, path, json),
        }
    }
}

/// False if it is in none of these formats.
pub(super) fn read_text(
    into: &mut Collection<'_>,
    path: &Path,
    text: &str,
) -> Result<bool, CollectError> {
    let text = text.trim_start();
    if !text.starts_with('{') {
        return Ok(false);
    }
    let first = text.lines().next().and_then(|line| parse_json(line.as_bytes()).ok());
    if first.as_ref().is_some_and(every_eval_ever::is_sample) {
        return every_eval_ever::read_samples(into, path, text).map(|()| true);
    }
    let json = match first {
        Some(_) if text.trim_end().contains('\n') => return Ok(false),
        Some(only) => only,
        // A table may have lost its first line alone.
        None if text.lines().nth(1).is_some_and(|line| line.starts_with('{')) => return Ok(false),
        None => parse_json(text.as_bytes())?,
    };
    Format::of(&json).map_or(Ok(false), |format| format.read(into, path, &json).map(|()| true))
}

/// False if it holds none of these formats.
pub(super) fn read_folder(into: &mut Collection<'_>, folder: &Path) -> Result<bool, CollectError> {
    let (mut found, mut damaged) = (Vec::new(), Vec::new());
    for entry in WalkDir::new(folder).max_depth(MAX_DEPTH).sort_by_file_name() {
        let entry = entry.map_err(std::io::Error::from)?;
        if entry.file_type().is_file() {
            match examine(entry.path()) {
                Ok(file) => found.extend(file),
                Err(source) => {
                    damaged.push(Skipped::File { file: into.shown(entry.path()), source })
                }
            }
        }
    }
    let formats: BTreeSet<Format> = found.iter().map(|file| file.format).collect();
    let Some(&format) = formats.first() else { return Ok(false) };
    into.collected.skipped.append(&mut damaged);
    for other in formats.iter().skip(1) {
        into.warn(folder, format!("{} are read, so {} are not", format.name(), other.name()));
    }
    found.retain(|file| file.format == format);
    let boards: BTreeSet<String> = found.iter().flat_map(|file| file.boards.clone()).collect();
    if boards.iter().any(|board| into.options.picks(board)) {
        found.retain(|file| file.boards.iter().any(|board| into.options.picks(board)));
        let others: Vec<_> = boards.iter().filter(|board| !into.options.picks(board)).collect();
        if !others.is_empty() {
            into.warn(folder, format!("these boards are left out: {}", listed(others)));
        }
    } else if boards.len() > 1 && format == Format::Inspect {
        let warning = "become one benchmark; to take one alone, give --benchmark its name";
        into.warn(folder, format!("the tasks {} {warning}", listed(&boards)));
    } else if boards.len() > 1 {
        return Err(CollectError::SeveralBoards(listed(&boards)));
    }
    for Found { path, .. } in found {
        let read = match is_eval(&path) {
            true => open_zip(&path).and_then(|mut zip| inspect::read_zip(into, &path, &mut zip)),
            false => read_json(&path).and_then(|json| format.read(into, &path, &json)),
        };
        let file = into.shown(&path);
        match read {
            Err(source @ CollectError::OnlyScores(_)) => {
                into.collected.skipped.push(Skipped::File { file, source });
            }
            read => read.map_err(|it| CollectError::Within { path: file, source: it.into() })?,
        }
    }
    Ok(true)
}

struct Found {
    path: PathBuf,
    format: Format,
    /// The benchmarks that it names.
    boards: Vec<String>,
}

fn examine(path: &Path) -> Result<Option<Found>, CollectError> {
    let json = match path.extension() {
        _ if is_eval(path) => inspect::header(&mut open_zip(path)?)?,
        Some(end) if end == "json" => read_json(path)?,
        _ => return Ok(None),
    };
    // These two shapes are too common to go by alone.
    let format = Format::of(&json).filter(|format| match format {
        Format::SwePro => path.to_string_lossy().ends_with("eval_results.json"),
        Format::SweInstances => path.ends_with("report.json"),
        _ => true,
    });
    Ok(format.map(|format| {
        let boards = match format {
            Format::Inspect => vec![inspect::task(&json).to_owned()],
            Format::EveryEvalEver => every_eval_ever::boards(&json),
            _ => Vec::new(),
        };
        Found { path: path.to_owned(), format, boards }
    }))
}

fn is_eval(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "eval")
}

fn open_zip(path: &Path) -> Result<ZipArchive<File>, CollectError> {
    Ok(ZipArchive::new(File::open(path)?)?)
}

fn read_json(path: &Path) -> Result<Value, CollectError> {
    Ok(parse_json(decode(&read_whole(File::open(path)?)?)?.as_bytes())?)
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A string, or a number's digits.
fn name_in(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned).or_else(|| Some(value.as_number()?.to_string()))
}

fn pass_or_fail(passed: bool) -> Fraction {
    u64::from(passed).into()
}
