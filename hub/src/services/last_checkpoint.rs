//! The last checkpoint that a log's holder handed out. It is kept outside the store, so that
//! restoring the store from an old backup does not restore it too.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use benchproof_archive::{Archive, Log};
use benchproof_objects::Id;
use benchproof_signer::SignedCheckpoint;
use benchproof_store::durable;

use crate::clock;
use crate::error::Error;

fn path(home: &Path, log: &Log) -> PathBuf {
    home.join("published").join(Id::of(log.verifier_key().to_string().as_bytes()).to_string())
}

/// Notes the log's checkpoint in `home`, unless the log does not extend the one noted there.
pub fn remember(home: &Path, log: &Log) -> Result<(), Error> {
    check(home, log)?;
    note(&path(home, log), &log.checkpoint().to_string())
}

/// Fails unless the log extends the checkpoint noted in `home`. Returns that one's size.
pub(crate) fn check(home: &Path, log: &Log) -> Result<Option<u64>, Error> {
    let path = path(home, log);
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        bytes => bytes.map_err(Error::io("read", &path))?,
    };
    let extended = SignedCheckpoint::parse(&bytes).and_then(|noted| {
        log.history().check(noted.verify(log.verifier_key())?)?;
        Ok(Some(noted.unverified().size))
    });
    extended
        .map_err(|error| Error::Behind { place: path.display().to_string(), source: error.into() })
}

pub(crate) fn note(path: &Path, checkpoint: &str) -> Result<(), Error> {
    durable::create_folder(path.parent().unwrap_or(path))?;
    Ok(durable::write(path, checkpoint.as_bytes())?)
}

/// Checks the clock and the log before a hub signs anything. Returns the file to keep up to date.
pub(crate) fn resume(home: &Path, archive: &Archive, accept_clock: bool) -> Result<PathBuf, Error> {
    let (log, path) = (archive.log(), path(home, archive.log()));
    let written = fs::metadata(&path).and_then(|metadata| metadata.modified()).ok();
    let alive = written.and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    let last = log.leaves().last().map(|leaf| leaf.time).max(alive.map(|since| since.as_secs()));
    clock::resume(archive.store().root(), last, accept_clock)?;
    remember(home, log).map(|()| path)
}
