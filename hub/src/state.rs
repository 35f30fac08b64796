use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::{SystemTime, UNIX_EPOCH};

use benchproof_archive::Archive;
use benchproof_objects::Id;
use benchproof_rules::Ledger;
use benchproof_store::Store;

use crate::problem::{Refused, Reply};
use crate::{cells, commit, github, graders, guard, metrics, objects, public_copy, staging};

/// What all requests share. Only the archive and the staged uploads outlive the process.
pub(crate) struct Hub {
    pub(crate) archive: RwLock<Archive>,
    /// The archive's store again, for reading objects while a commit holds the archive.
    pub(crate) store: Store,
    pub(crate) origin: String,
    pub(crate) instance: Id,
    pub(crate) mirrors: Vec<String>,
    pub(crate) witnesses: benchproof_signer::Trust,
    pub(crate) committer: commit::Committer,
    pub(crate) staging: staging::Staging,
    pub(crate) logged: Mutex<objects::Logged>,
    pub(crate) public_copy: public_copy::PublicCopy,
    pub(crate) pages: crate::pages::Pages,
    /// The last checkpoint that witnesses were asked about. A busy log is soon past it.
    pub(crate) witnessed: Mutex<Option<benchproof_signer::SignedCheckpoint>>,
    pub(crate) graders: graders::Graders,
    pub(crate) costs: Mutex<cells::Costs>,
    pub(crate) book: Mutex<crate::volunteers::Book>,
    pub(crate) gateway: Option<crate::gateway::Gateway>,
    pub(crate) github: github::GitHub,
    pub(crate) limits: guard::Limits,
    pub(crate) metrics: metrics::Metrics,
}

pub(crate) type Shared = axum::extract::State<Arc<Hub>>;

impl Hub {
    pub(crate) fn read(&self) -> RwLockReadGuard<'_, Archive> {
        self.archive.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn write(&self) -> RwLockWriteGuard<'_, Archive> {
        self.archive.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// For work that takes a lock or touches the disk.
    pub(crate) async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Reply<T> + Send + 'static,
    ) -> Reply<T> {
        let hub = Arc::clone(self);
        tokio::task::spawn_blocking(move || work(&hub)).await.map_err(Refused::fault)?
    }
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Unix seconds.
pub(crate) fn clock() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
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
