//! Readers of trials as others report them: tables, and Harbor's and Pier's trial folders.

mod collection;
mod columns;
mod dates;
mod folder;
mod grid;
mod numbers;
mod table;
mod table_error;

use benchproof_rules::Label;

pub use self::collection::{CollectError, Collection, Offer, Skipped};
pub use self::folder::FolderError;
pub use self::table::{NO_AGENT, Table};
pub use self::table_error::TableError;
use crate::scrub::Scrubber;

/// A name goes into a node, and no node can be scrubbed afterwards.
fn label(text: &str) -> Result<Label, String> {
    match Scrubber::default().credential_in(text.as_bytes()) {
        Some(kind) => Err(format!("it holds a {kind}")),
        None => text.parse().map_err(|error: benchproof_rules::BadLabel| error.to_string()),
    }
}
