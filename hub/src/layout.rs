//! The hub's own files, within the store's folder.

use std::path::{Path, PathBuf};

pub(crate) const FOLDER: &str = "hub";

/// The gateway is on if this key exists.
pub fn gateway_key_path(store: &Path) -> PathBuf {
    store.join(FOLDER).join("gateway")
}

pub(crate) fn clock_file(store: &Path) -> PathBuf {
    store.join(FOLDER).join("clock")
}
