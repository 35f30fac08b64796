//! Readers of trials as others report them: tables, and Harbor's and Pier's trial folders.

mod columns;
mod csv_out;
mod dates;
mod folder;
mod grid;
mod numbers;
mod table;

use benchproof_rules::Label;

pub use self::csv_out::write_csv;
pub use self::folder::{FolderError, Gathered, gather, trial_id};
pub use self::table::{NO_AGENT, Table, TableError};
use crate::scrub::Scrubber;

/// A name goes into a node, and no node can be scrubbed afterwards.
fn label(text: &str) -> Result<Label, String> {
    match Scrubber::default().credential_in(text.as_bytes()) {
        Some(kind) => Err(format!("it holds a {kind}")),
        None => text.parse().map_err(|error: benchproof_rules::BadLabel| error.to_string()),
    }
}
