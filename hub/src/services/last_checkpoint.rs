//! The last checkpoint that a log's holder handed out. It is kept outside the store, so that
//! restoring the store from an old backup does not restore it too.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use benchproof_archive::Log;
use benchproof_objects::Id;
use benchproof_signer::SignedCheckpoint;
use benchproof_store::durable;

use crate::error::Error;

/// A hub that has been down for longer asks whether the clock is right.
const MAX_GAP_DAYS: u64 = 7;

fn path(home: &Path, log: &Log) -> PathBuf {
    home.join("published").join(Id::of(log.verifier_key().to_string().as_bytes()).to_string())
}

/// Notes the log's checkpoint in `home`, unless the log does not extend the one noted there.
pub fn remember(home: &Path, log: &Log) -> Result<(), Error> {
    check(home, log)?;
    note(&path(home, log), &log.checkpoint().to_string())
}

fn check(home: &Path, log: &Log) -> Result<(), Error> {
    let path = path(home, log);
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        bytes => bytes.map_err(Error::io("read", &path))?,
    };
    let extended = SignedCheckpoint::parse(&bytes)
        .and_then(|noted| log.history().check(noted.verify(log.verifier_key())?));
    extended
        .map_err(|error| Error::Behind { place: path.display().to_string(), source: error.into() })
}

pub(crate) fn note(path: &Path, checkpoint: &str) -> Result<(), Error> {
    durable::create_folder(path.parent().unwrap_or(path))?;
    Ok(durable::write(path, checkpoint.as_bytes())?)
}

/// Checks the clock and the log before a hub signs anything. Returns the file to keep up to date.
pub(crate) fn resume(
    home: &Path,
    log: &Log,
    now: u64,
    accept_clock: bool,
) -> Result<PathBuf, Error> {
    let path = path(home, log);
    let written = fs::metadata(&path).and_then(|metadata| metadata.modified()).ok();
    let alive = written.and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    let last = log.leaves().last().map(|leaf| leaf.time).max(alive.map(|since| since.as_secs()));
    let days = now.saturating_sub(last.unwrap_or(now)) / (24 * 60 * 60);
    if days >= MAX_GAP_DAYS && !accept_clock {
        return Err(Error::ClockLeapt { days });
    }
    remember(home, log).map(|()| path)
}
