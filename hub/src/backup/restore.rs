//! Making a store from a backup. The log's key comes last, and only if signing cannot fork the log.

use std::fs;
use std::path::{Path, PathBuf};

use benchproof_archive::Log;
use benchproof_archive::mirror::{Location, Progress, Pull};
use benchproof_objects::store_layout::LOG_FOLDER;
use benchproof_signer::log_layout::KEY;
use benchproof_signer::{SecretKey, Trust};
use benchproof_store::Store;

use super::copy::{
    copy_key, copy_store, make_private, open_log, open_target, read_log_key, write_key,
};
use super::{BackupError, Checked, GATEWAY_KEY, LOG_KEY, MARK, Result, loss};
use crate::layout::{FOLDER, gateway_key_path};
use crate::services::last_checkpoint;

pub struct Restore<'a> {
    pub backup: &'a Path,
    /// Public copies, or what is left of the old store, for the entries since the backup.
    pub newer: &'a [Location],
    /// Where the hub noted its last checkpoint.
    pub home: &'a Path,
    /// The operator's word that the log went no further, for when that note is lost too.
    pub nothing_newer: bool,
    pub progress: Progress<'a>,
}

impl Restore<'_> {
    /// `root` is new, or what an earlier try left without its key.
    pub fn run(&self, root: &Path) -> Result<Checked> {
        let mark = self.backup.join(MARK);
        if !mark.exists() {
            return Err(BackupError::NotABackup { path: self.backup.to_owned() });
        }
        let original = fs::read_to_string(&mark).map_err(BackupError::io("read", &mark))?;
        let backup = Store::open(self.backup)?;
        let key = read_log_key(&self.backup.join(LOG_KEY), &open_log(&backup)?)?;
        let key_path = root.join(LOG_FOLDER).join(KEY);
        let store = open_target(root, |store| {
            !key_path.exists() && !root.join(MARK).exists() && matches!(store.promisor(), Ok(None))
        })?;

        let damaged = copy_store(&backup, &store)?;
        self.newer.iter().try_for_each(|place| self.catch_up(&store, place))?;
        let (log, gateway_key) = (open_log(&store)?, self.backup.join(GATEWAY_KEY));
        let checked = loss::check(store, gateway_key.exists(), damaged)?;

        refuse_second_signer(original.into(), &key)?;
        self.confirm_newest(&log)?;
        make_private(&root.join(FOLDER))?;
        copy_key(&gateway_key, &gateway_key_path(root))?;
        write_key(&key, &key_path)?;
        Ok(checked)
    }

    fn catch_up(&self, store: &Store, place: &Location) -> Result<()> {
        if let Some(old) = place.as_store() {
            return copy_store(&old, store).map(drop);
        }
        let trust: Trust = open_log(store)?.verifier_key().clone().into();
        let pulled = place.open().and_then(|mirror| {
            Pull { mirror: &mirror, trust: &trust, complete: false, progress: self.progress }
                .run(store.root())
        });
        pulled.map(drop).map_err(|source| BackupError::CatchUp { place: place.to_string(), source })
    }

    /// A public copy proves nothing here, since it lags behind the receipts that a hub gives. Nor
    /// does a note that is older than the log: nobody was keeping it up to date.
    fn confirm_newest(&self, log: &Log) -> Result<()> {
        let noted = last_checkpoint::check(self.home, log);
        let noted = noted.map_err(BackupError::Behind)?;
        if noted == Some(log.size()) || self.nothing_newer {
            Ok(())
        } else {
            Err(BackupError::Unconfirmed { size: log.size() })
        }
    }
}

fn refuse_second_signer(store: PathBuf, key: &SecretKey) -> Result<()> {
    match SecretKey::read(store.join(LOG_FOLDER).join(KEY)) {
        Ok(there) if there.public() == key.public() => Err(BackupError::StillThere { store }),
        _ => Ok(()),
    }
}
