//! The files in a store's folder that an audit reads, as well as the store itself.

use std::path::Path;

use crate::{Error, Result};

pub const FORMAT_FILE: &str = "format";
pub const PACKS_FOLDER: &str = "packs";
/// No pack is merged away or deleted while anyone holds a shared lock on this file.
pub const PACKS_LOCK: &str = "packs.lock";
/// Says where the blobs are, in a store that was copied without them.
pub const PROMISOR_FILE: &str = "promisor";
pub const LOG_FOLDER: &str = "log";

const FORMAT_NAME: &str = "benchproof store ";
const FORMAT_VERSION: u64 = 1;

/// What a new store's [`FORMAT_FILE`] holds.
pub fn format_line() -> String {
    format!("{FORMAT_NAME}{FORMAT_VERSION}\n")
}

/// `content` is that of the [`FORMAT_FILE`] in `root`, or empty if there is none.
pub fn check_format(root: &Path, content: &[u8]) -> Result<()> {
    let number = str::from_utf8(content).ok().and_then(|text| text.strip_prefix(FORMAT_NAME));
    match number.and_then(|number| number.trim_end().parse().ok()) {
        Some(FORMAT_VERSION) => Ok(()),
        Some(version) => Err(Error::NewerStore { path: root.to_owned(), version }),
        None => Err(Error::NotAStore { path: root.to_owned() }),
    }
}
