//! Readers of trials as others report them: tables, job folders, and other tools' results.

mod collection;
mod columns;
mod counts;
mod dates;
mod error;
mod evidence;
mod folder;
mod grid;
mod jobs;
mod matrix;
mod numbers;
mod options;
mod packed;
mod paths;
mod published;
mod row;
mod spreadsheet;
mod table;
mod table_error;

use benchproof_rules::Label;
use benchproof_rules::records::{Contestant, ReportedTrial};
use unicode_normalization::UnicodeNormalization;

pub use self::collection::{Collected, Collection, Discrepancy, Offer};
pub use self::columns::Mapping;
pub use self::error::{CollectError, Skipped};
pub use self::evidence::Keep;
pub use self::folder::{FolderError, TRAJECTORY_PLACES};
pub use self::grid::FORMULA_STARTS;
pub use self::options::{NO_AGENT, Options};
pub use self::table::Table;
pub use self::table_error::TableError;
use crate::scrub::Scrubber;

/// Names that look the same are made the same. One that holds a credential is refused, since it
/// goes into a node, and no node can be scrubbed afterwards.
pub fn label(text: &str) -> Result<Label, String> {
    let plain = text.chars().filter_map(|c| match c {
        '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}' | '\u{feff}' => None,
        '\u{2010}' | '\u{2011}' => Some('-'),
        _ if c.is_whitespace() && !c.is_control() => Some(' '),
        _ => Some(c),
    });
    let text: String = plain.nfc().collect();
    match Scrubber::default().credential_in(text.as_bytes()) {
        Some(kind) => Err(format!("it holds a {kind}")),
        None => text.trim().parse().map_err(|error: benchproof_rules::BadLabel| error.to_string()),
    }
}

/// Its letters and digits, in lower case: all that counts in a heading or a board's name.
fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// A trial of which nothing more is known.
fn bare_trial(task: Label, contestant: Contestant) -> ReportedTrial {
    ReportedTrial {
        id: None,
        task,
        contestant,
        agent_version: None,
        reward: None,
        comparable: true,
        finished_at: None,
        duration_ms: None,
        steps: None,
        usage: None,
        cost_usd: None,
        evidence: None,
        redactions: Vec::new(),
    }
}

/// The first few, and how many more there are.
fn listed<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 20;
    let short = |name: T| name.as_ref().chars().filter(|c| !c.is_control()).take(60).collect();
    let names: Vec<String> = names.into_iter().map(short).collect();
    match names.split_at_checked(SHOWN) {
        Some((shown, rest @ [_, ..])) => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
