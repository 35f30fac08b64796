//! Why a whole table is refused, and the limits that it may be past.

use std::io;

use benchproof_rules::Label;

pub(super) const MAX_BYTES: u64 = 256 << 20;
pub(super) const MAX_TRIALS: usize = 1_000_000;
/// Each empty cell of a row takes many times its one byte in memory.
pub(super) const MAX_LINE_BYTES: usize = 4 << 20;

#[derive(Debug, thiserror::Error)]
pub enum TableError {
    #[error("it cannot be read")]
    Io(#[from] io::Error),
    #[error("it is not UTF-8 text; save it as \"CSV UTF-8\"")]
    NotText,
    #[error("it is past the limit of {MAX_BYTES} bytes")]
    TooLarge,
    #[error("it is past the limit of {MAX_TRIALS} trials")]
    TooManyTrials,
    #[error("a line of it is past the limit of {MAX_LINE_BYTES} bytes")]
    LongLine,
    #[error("no row of it is a header that names the columns `task`, `model` and `reward`")]
    NoHeader,
    #[error("it is not JSON Lines, which has one whole object on each line")]
    NotJsonLines,
    #[error("it has no column `{0}`")]
    Lacks(&'static str),
    #[error("it has no column `reward`, nor both `passed` and `attempted`")]
    NoReward,
    #[error("two of its columns are `{0}`")]
    Twice(&'static str),
    #[error("line {line} opens a quotation that is never closed")]
    OpenQuote { line: u64 },
    #[error("line {line}: {text:?} may have the day or the month first; write dates as YYYY-MM-DD")]
    DateOrder { line: u64, text: String },
    #[error("its column `benchmark` names several, and none is {0}")]
    OtherBenchmarks(Label),
}
