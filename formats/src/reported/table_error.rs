//! Why a whole table is refused, and the limits that it may be past.

use benchproof_rules::Label;

pub(super) const MAX_BYTES: u64 = 256 << 20;
pub(super) const MAX_TRIALS: usize = 1_000_000;
/// Each empty cell of a row takes many times its one byte in memory.
pub(super) const MAX_LINE_BYTES: usize = 4 << 20;

#[derive(Debug, thiserror::Error)]
pub enum TableError {
    #[error("it is empty")]
    Empty,
    #[error("it is past the limit of {MAX_BYTES} bytes")]
    TooLarge,
    #[error("it is past the limit of {MAX_TRIALS} trials")]
    TooManyTrials,
    #[error("a line of it is past the limit of {MAX_LINE_BYTES} bytes")]
    LongLine,
    #[error(
        "no row of it is a header that names a column `task` or `model`; name yours as in --column \
         task=HEADING"
    )]
    NoHeader,
    #[error("it is JSON, but not a list of objects, JSON Lines, or the results of a known tool")]
    NotRows,
    #[error("it cannot be read as JSON")]
    Json(#[source] serde_json::Error),
    #[error("it has no column `{column}`, only {has}; name it with --column {column}=HEADING")]
    Lacks { column: &'static str, has: String },
    #[error("--column names {heading:?}, but its headings are {has}")]
    NoSuchHeading { heading: String, has: String },
    #[error(
        "two of its columns are `{column}` ({headings}); choose with --column {column}=HEADING"
    )]
    Twice { column: &'static str, headings: String },
    #[error(
        "most of its rewards are above 1, such as {text} in line {line}; write them from 0 to 1, or \
         with a % sign"
    )]
    OutOfRange { line: u64, text: String },
    #[error("line {line} opens a quotation that is never closed")]
    OpenQuote { line: u64 },
    #[error("line {line}: {text:?} may have the day or the month first; write dates as YYYY-MM-DD")]
    DateOrder { line: u64, text: String },
    #[error("its column `benchmark` names several, and none is {0}")]
    OtherBenchmarks(Label),
}
