//! Checking and mending a store with its log. Both may be too damaged to give a ledger.

use std::error::Error as _;
use std::io::{self, ErrorKind};
use std::iter::successors;

use benchproof_objects::store_layout::LOG_FOLDER;
use benchproof_objects::{AnyLink, Objects, Source};
use benchproof_signer::Attestation;
use benchproof_store::{Check, Repair, Store};
use rayon::prelude::*;

use crate::Log;
use crate::mirror::{self, Location, MirroredObjects, Upstream};

type Result<T> = std::result::Result<T, RepairError>;

#[derive(Debug, thiserror::Error)]
pub enum RepairError {
    #[error(transparent)]
    DamagedLog(benchproof_signer::Error),
    /// The system would not read the log, which may well be sound.
    #[error(transparent)]
    UnreadableLog(benchproof_signer::Error),
    #[error("{location}")]
    FetchLeaves { location: String, source: mirror::Error },
    #[error("the log cannot be mended from that mirror")]
    NotMended(#[source] benchproof_signer::Error),
    #[error(transparent)]
    Mirror(#[from] mirror::Error),
    #[error(transparent)]
    Store(#[from] benchproof_objects::Error),
}

/// Reads every byte, and follows every link. Also returns the damage to the log, if it has any.
pub fn check(store: &Store) -> Result<(Check, Option<benchproof_signer::Error>)> {
    let (roots, damage) = match open_log(store) {
        Ok(log) => (readable_roots(&log, &[store]), None),
        Err(RepairError::DamagedLog(damage)) => (Vec::new(), Some(damage)),
        Err(error) => return Err(error),
    };
    Ok((store.check(roots)?, damage))
}

/// `from` is a public copy, or a backup of the store. It defaults to what the store was cloned
/// from. `on_damaged_log` is called if the log's entries are taken from there too.
pub fn repair(
    store: &Store,
    from: Option<Location>,
    on_damaged_log: impl FnOnce(),
) -> Result<Repair> {
    let from = match from {
        None => Upstream::of(store)?.map(|upstream| upstream.location.parse()).transpose()?,
        given => given,
    };
    let backup = from.as_ref().and_then(Location::as_store);
    let copy = from.clone().map(|from| MirroredObjects::new(from, store)).transpose()?;
    let nothing = Objects::new();
    let (public, withheld): (&dyn Source, &dyn Source) = match (&backup, &copy) {
        (Some(backup), _) => (backup, backup.withheld()),
        (None, Some(copy)) => (copy, &nothing),
        (None, None) => (&nothing, &nothing),
    };

    let log = match (open_log(store), &from) {
        (Err(RepairError::DamagedLog(_)), Some(from)) => {
            let unfetched =
                |source| RepairError::FetchLeaves { location: from.to_string(), source };
            let leaves = match &backup {
                Some(backup) => open_log(backup)?.leaves().iter().copied().collect(),
                None => from.open()?.leaves().map_err(unfetched)?,
            };
            on_damaged_log();
            Log::restore(store.root().join(LOG_FOLDER), &leaves).map_err(RepairError::NotMended)?
        }
        (log, _) => log?,
    };
    Ok(store.repair(readable_roots(&log, &[store, public]), public, withheld)?)
}

/// Whether the system or the network failed. Otherwise a path or the data is wrong.
pub fn is_system_fault(error: &io::Error) -> bool {
    use ErrorKind::*;
    let wrong_path = matches!(
        error.kind(),
        NotFound
            | AlreadyExists
            | IsADirectory
            | NotADirectory
            | DirectoryNotEmpty
            | InvalidFilename
    );
    (error.raw_os_error().is_some() || error.kind() == NetworkUnreachable) && !wrong_path
}

fn open_log(store: &Store) -> Result<Log> {
    Log::open(store.root().join(LOG_FOLDER)).map_err(|error| {
        let mut causes = successors(error.source(), |cause| (*cause).source());
        match causes.any(|cause| cause.downcast_ref().is_some_and(is_system_fault)) {
            true => RepairError::UnreadableLog(error),
            false => RepairError::DamagedLog(error),
        }
    })
}

/// Each entry's attestation, and its record if some source has the attestation that names it.
fn readable_roots(log: &Log, sources: &[&dyn Source]) -> Vec<AnyLink> {
    let roots_of = |attestation| {
        let envelope = sources.iter().find_map(|source| source.get(attestation).ok());
        let record = envelope.and_then(|it| Attestation::parse(&it).ok().map(|it| it.subject()));
        record.map(AnyLink::Node).into_iter().chain([AnyLink::Blob(attestation)])
    };
    let (leaves, all) = (log.leaves(), 0..log.leaves().len());
    all.into_par_iter().flat_map_iter(|at| roots_of(leaves[at].attestation)).collect()
}
