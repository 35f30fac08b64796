//! Copying objects, log and keys from one store to another. Each step can be repeated.

use std::fs;
use std::path::Path;

use benchproof_archive::{Archive, ArchiveError, Log, shelves_in, write_new_key};
use benchproof_images::Digest;
use benchproof_objects::store_layout::LOG_FOLDER;
use benchproof_signer::{KeyUse, SecretKey, VerifierKey};
use benchproof_store::{Store, durable};

use super::{BackupError, Result};

pub(super) fn open_log(store: &Store) -> Result<Log> {
    Ok(Log::open(store.root().join(LOG_FOLDER))?)
}

pub(super) fn log_of(store: &Store) -> Result<Option<Log>> {
    Archive::exists(store).then(|| open_log(store)).transpose()
}

/// A new store, one that was cut short before it had a log, or one that `is_ours`.
pub(super) fn open_target(root: &Path, is_ours: impl Fn(&Store) -> bool) -> Result<Store> {
    match Store::open(root) {
        Ok(store) if !Archive::exists(&store) || is_ours(&store) => Ok(store),
        Ok(_) => Err(BackupError::InTheWay { path: root.to_owned() }),
        Err(_) => Ok(Store::create(root)?),
    }
}

pub(super) fn check_extends(longer: &Log, shorter: &Log) -> benchproof_signer::Result<()> {
    longer.history().check(shorter.checkpoint().verify(longer.verifier_key())?)
}

/// Objects first and the log last, so that `to` never has an entry without them. If `to` is
/// ahead, its log stays as it is. Gives the images that are damaged in `from`.
pub(super) fn copy_store(from: &Store, to: &Store) -> Result<Vec<Digest>> {
    // Before the log is read: a blob that is erased by then has its `remove` in the log.
    let _in_place = from.keep_packs()?;
    let (log, known) = (open_log(from)?, log_of(to)?);
    if let Some(known) = &known {
        let (longer, shorter) =
            if known.size() > log.size() { (known, &log) } else { (&log, known) };
        check_extends(longer, shorter)
            .map_err(|source| BackupError::OtherHistory { path: from.root().into(), source })?;
    }
    to.copy_from(from)?;
    let damaged = copy_images(from, to).map_err(ArchiveError::from)?;
    let leaves_from = |first| Vec::from_iter(log.leaves().since(first).copied());
    match known {
        None => {
            let folder = to.root().join(LOG_FOLDER);
            Log::create_copy(folder, log.verifier_key(), &leaves_from(0), log.checkpoint())?;
        }
        Some(mut known) => {
            let lock = known.lock()?;
            if known.size() <= log.size() {
                known.adopt(&lock, &leaves_from(known.leaves().len()), log.checkpoint())?;
            }
        }
    }
    Ok(damaged)
}

/// An image that is no longer shared must not be so again after a restore.
fn copy_images(from: &Store, to: &Store) -> benchproof_images::Result<Vec<Digest>> {
    let ([shared, private], [to_shared, to_private]) =
        (shelves_in(from.root()), shelves_in(to.root()));
    // Copying passes over what is there, so what is damaged goes first.
    to_shared.drop_damaged().and_then(|_| to_private.drop_damaged())?;
    let damaged = [shared.copy_to(&to_shared)?, private.copy_to(&to_private)?].concat();
    let (still, mut withdrawn) = (shared.images()?, to_shared.images()?);
    withdrawn.retain(|image| {
        !still.contains(image) && private.images().is_ok_and(|it| it.contains(image))
    });
    (!withdrawn.is_empty()).then(|| to_shared.remove(&withdrawn, false)).transpose()?;
    Ok(damaged)
}

pub(super) fn read_log_key(path: &Path, log: &Log) -> Result<SecretKey> {
    let key = SecretKey::read(path)?;
    if VerifierKey::new(log.origin(), KeyUse::Log, key.public())? != *log.verifier_key() {
        return Err(BackupError::WrongKey { path: path.to_owned() });
    }
    Ok(key)
}

/// Says whether `to` has a key now. One that `from` has lost is kept.
pub(super) fn copy_key(from: &Path, to: &Path) -> Result<bool> {
    if from.exists() {
        write_key(&SecretKey::read(from)?, to)?;
    }
    Ok(to.exists())
}

/// Only its owner can read it.
pub(super) fn write_key(key: &SecretKey, path: &Path) -> Result<()> {
    if SecretKey::read(path).is_ok_and(|there| there.public() == key.public()) {
        return Ok(());
    }
    if path.exists() {
        fs::remove_file(path).map_err(BackupError::io("replace", path))?;
    }
    Ok(write_new_key(key, path)?)
}

pub(super) fn make_private(folder: &Path) -> Result<()> {
    durable::create_folder(folder)?;
    #[cfg(unix)]
    fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .map_err(BackupError::io("restrict", folder))?;
    Ok(())
}
