//! The archive as all requests share it, and the hub's clock.

use std::sync::{Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use benchproof_archive::Archive;
use benchproof_objects::Id;
use benchproof_rules::Ledger;
use benchproof_store::Store;

pub(crate) use crate::clock::time as clock;

pub(crate) struct SharedArchive {
    archive: RwLock<Archive>,
    store: Store,
}

impl SharedArchive {
    /// `store` is the archive's own, opened a second time.
    pub(crate) fn new(archive: Archive, store: Store) -> Self {
        Self { archive: RwLock::new(archive), store }
    }

    pub(crate) fn read(&self) -> RwLockReadGuard<'_, Archive> {
        self.archive.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn write(&self) -> RwLockWriteGuard<'_, Archive> {
        self.archive.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes no lock, so objects can be read while a commit holds the archive.
    pub(crate) fn store(&self) -> &Store {
        &self.store
    }
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The time that the next entry would get.
pub(crate) fn now(ledger: &Ledger) -> u64 {
    ledger.entries().last().map_or(0, |last| last.time).max(clock())
}

pub(crate) fn random_id() -> benchproof_objects::Result<Id> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(benchproof_objects::Error::Random)?;
    Ok(Id::from_bytes(bytes))
}
