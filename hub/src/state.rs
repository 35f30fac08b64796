//! The archive as all requests share it, and the hub's clock.

use std::fs;
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use benchproof_archive::Archive;
use benchproof_objects::Id;
use benchproof_objects::store_layout::LOG_FOLDER;
use benchproof_rules::Ledger;
use benchproof_signer::SignedCheckpoint;
use benchproof_signer::log_layout::CHECKPOINT;
use benchproof_store::Store;

pub(crate) use crate::clock::time as clock;
use crate::problem::{Refused, Reply};

pub(crate) struct SharedArchive {
    archive: RwLock<Archive>,
    store: Store,
    /// Held for each commit. Unlike the archive's own lock, it can be waited for without a thread.
    commits: tokio::sync::RwLock<()>,
}

impl SharedArchive {
    /// `store` is the archive's own, opened a second time.
    pub(crate) fn new(archive: Archive, store: Store) -> Self {
        Self { archive: RwLock::new(archive), store, commits: Default::default() }
    }

    pub(crate) fn read(&self) -> RwLockReadGuard<'_, Archive> {
        self.archive.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn write(&self) -> RwLockWriteGuard<'_, Archive> {
        self.archive.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Those who wait in [`Self::between_commits`] have their turn first.
    pub(crate) fn commit<T>(&self, work: impl FnOnce(&mut Archive) -> T) -> T {
        let _turn = self.commits.blocking_write();
        work(&mut self.write())
    }

    /// For a quick question. `None` if something other than a commit holds the archive.
    pub(crate) async fn between_commits<T>(&self, ask: impl FnOnce(&Archive) -> T) -> Option<T> {
        let _turn = self.commits.read().await;
        self.archive.try_read().ok().map(|archive| ask(&archive))
    }

    /// The ledger as it is now, for slow work that must not keep commits waiting.
    pub(crate) fn ledger(&self) -> Ledger {
        self.read().ledger().clone()
    }

    /// Takes in what a command on this machine has just appended, such as a grant. It takes the
    /// write lock only if there is something, since anyone can have it called.
    pub(crate) fn catch_up(&self) -> Reply<()> {
        let stored = fs::read(self.store.root().join(LOG_FOLDER).join(CHECKPOINT));
        let stored =
            SignedCheckpoint::parse(&stored.map_err(Refused::fault)?).map_err(Refused::fault)?;
        if stored.unverified().size > self.read().log().size() {
            self.write().refresh().map_err(Refused::fault)?;
        }
        Ok(())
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
