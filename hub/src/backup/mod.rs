//! Backing up a store with its keys, and restoring it.
//!
//! A backup is a store whose keys lie apart, in `keys/`. It can be read and checked like any
//! other, but nothing can sign from it: only `restore` puts the log's key back in its place.

mod copy;
mod error;
mod loss;
mod restore;

use std::path::{self, Path};

use benchproof_images::Digest;
use benchproof_objects::store_layout::LOG_FOLDER;
use benchproof_signer::log_layout::KEY;
use benchproof_store::{Store, durable};
pub use error::BackupError;
pub use loss::Lost;
pub use restore::Restore;

use self::copy::{copy_key, copy_store, make_private, open_log, read_log_key};
use crate::layout::gateway_key_path;

/// Marks a backup, and holds the path of the store that it was taken from.
const MARK: &str = "backup-of";
const LOG_KEY: &str = "keys/log";
const GATEWAY_KEY: &str = "keys/gateway";

type Result<T> = std::result::Result<T, BackupError>;

/// What a backup or a restored store holds, after every byte of it was read.
#[derive(Debug, serde::Serialize)]
pub struct Checked {
    /// Nothing is lost.
    pub ok: bool,
    pub log_size: u64,
    pub objects: u64,
    pub gateway_key: bool,
    pub lost: Vec<Lost>,
    pub lost_images: Vec<Digest>,
}

/// Makes a backup of `store` in `folder`, or brings one up to date. Pushes carry on meanwhile.
pub fn back_up(store: &Store, folder: &Path) -> Result<Checked> {
    let log = open_log(store)?;
    if !log.has_key() {
        return Err(BackupError::NoKey);
    }
    let key = read_log_key(&store.root().join(LOG_FOLDER).join(KEY), &log)?;
    let backup = copy::open_target(folder, |backup| backup.root().join(MARK).exists())?;
    if let Some(earlier) = copy::log_of(&backup)? {
        // The backup may be all that is left of the true history.
        copy::check_extends(&open_log(store)?, &earlier)
            .map_err(|source| BackupError::NotExtended { backup: folder.to_owned(), source })?;
    }
    make_private(folder)?;
    let origin = path::absolute(store.root()).map_err(BackupError::io("find", store.root()))?;
    durable::write(&folder.join(MARK), origin.to_string_lossy().as_bytes())?;

    copy::write_key(&key, &folder.join(LOG_KEY))?;
    let gateway_key = copy_key(&gateway_key_path(store.root()), &folder.join(GATEWAY_KEY))?;
    let damaged = copy_store(store, &backup)?;
    // Only the store's own pins are kept, so that a restore brings back none that was taken out.
    let pins = store.pins()?;
    for pin in backup.pins()?.into_iter().filter(|pin| !pins.contains(pin)) {
        backup.unpin(&pin.id().to_string())?;
    }
    loss::check(backup, gateway_key, damaged)
}
