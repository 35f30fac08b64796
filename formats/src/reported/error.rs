use std::io;
use std::path::PathBuf;

use super::evidence::MAX_HELD_BYTES;
use super::folder::FolderError;
use super::packed::{MAX_ENTRIES, MAX_UNPACKED_BYTES};
use super::table_error::TableError;
use crate::text::NotText;
use crate::trial::TrialError;

/// Why nothing can be taken from a path.
#[derive(Debug, thiserror::Error)]
pub enum CollectError {
    #[error("it cannot be read")]
    Io(#[from] io::Error),
    #[error(
        "it holds no results of Harbor, Pier, Terminal-Bench, Inspect, SWE-bench or Every Eval \
         Ever; a table has to be named itself"
    )]
    NoTrials,
    #[error(
        "its files are past the limit of {MAX_HELD_BYTES} bytes for one import through a hub; \
         import fewer at a time"
    )]
    TooMuchEvidence,
    #[error(
        "it unpacks to over {MAX_UNPACKED_BYTES} bytes or {MAX_ENTRIES} files; unpack it first"
    )]
    TooMuchPacked,
    #[error("it is packed within several archives; unpack it first")]
    Nested,
    #[error("it is {0}, which cannot be imported; save it as CSV or .xlsx")]
    Unsupported(&'static str),
    #[error("it cannot be read as a zip file")]
    Zip(#[from] zip::result::ZipError),
    #[error("it cannot be read as a workbook")]
    Workbook(#[from] calamine::XlsxError),
    #[error("it cannot be read as JSON")]
    Json(#[from] serde_json::Error),
    #[error("it holds several boards, so --benchmark must name one of: {0}")]
    SeveralBoards(String),
    #[error("it gives scores, but not the result of each task: {0}")]
    OnlyScores(&'static str),
    #[error("its metric is one in which lower is better, so it is no reward")]
    LowerIsBetter,
    #[error("a name in it is not usable: {0}")]
    Name(String),
    #[error("{}", path.display())]
    Within { path: PathBuf, source: Box<Self> },
    #[error(transparent)]
    Text(#[from] NotText),
    #[error(transparent)]
    Table(#[from] TableError),
    #[error(transparent)]
    Find(#[from] TrialError),
    #[error(transparent)]
    Store(#[from] benchproof_objects::Error),
}

/// A row or a trial that cannot be read. The others are still taken.
#[derive(Debug, thiserror::Error)]
pub enum Skipped {
    #[error("{}, {place}: {why}", file.display())]
    Row { file: PathBuf, place: String, why: String },
    #[error(transparent)]
    Result(TrialError),
    #[error("{}", folder.display())]
    Evidence { folder: PathBuf, source: FolderError },
    #[error("{}", file.display())]
    File { file: PathBuf, source: CollectError },
}
