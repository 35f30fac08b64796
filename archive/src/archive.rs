//! A store, its log and their ledger, kept in step. It reads no clock: callers tell it the time.

use std::path::Path;

use benchproof_objects::store_layout::LOG_FOLDER;
use benchproof_objects::{Files, Held};
use benchproof_rules::records::{Charter, Kind, Leaderboard, Policy};
use benchproof_rules::{Attested, Ledger};
use benchproof_signer::{KeyUse, SecretKey, VerifierKey};
use benchproof_store::Store;

use crate::{ArchiveError, Draft, Log, Result, Upstream, cache};

const FREE_ASIDE_FROM: u64 = 10_000;
const CACHE_AFTER_TRIALS: usize = 5000;

pub struct Archive {
    pub(crate) store: Store,
    pub(crate) log: Log,
    pub(crate) ledger: Ledger,
    pub(crate) upstream: Option<Box<dyn Upstream>>,
}

impl Archive {
    /// Replaying fewer entries is quicker than writing the cache.
    pub const CACHE_AFTER: u64 = 512;

    /// Makes a store, a log key, and a log whose first entry is `charter`.
    pub fn create(
        dir: &Path,
        origin: &str,
        key: &SecretKey,
        charter: Charter,
        now: u64,
    ) -> Result<Self> {
        // Tried first, so that a bad charter or origin leaves no store behind.
        let upload = Draft::default().sign(key, origin, charter)?;
        Ledger::new(origin).admit(&upload.entry, now, &upload.objects, &|_| [0; 32]).map_err(
            |refusal| ArchiveError::Rejected {
                position: 0,
                kind: Kind::Charter,
                source: refusal.into(),
            },
        )?;
        VerifierKey::new(origin, KeyUse::Log, key.public())?;
        let store = Store::create(dir)?;
        let log = Log::create(dir.join(LOG_FOLDER), origin)?;
        let mut archive = Self { store, log, ledger: Ledger::new(origin), upstream: None };
        archive.append(upload, now)?;
        Ok(archive)
    }

    /// False for a store whose making or cloning was cut short before it had a log.
    pub fn exists(store: &Store) -> bool {
        Log::exists(store.root().join(LOG_FOLDER))
    }

    pub fn open(dir: &Path) -> Result<Self> {
        Self::over(Store::open(dir)?)
    }

    pub fn over(store: Store) -> Result<Self> {
        let folder = store.root().join(LOG_FOLDER);
        let resume = |(leaves, ledger)| Some((Log::open_after(leaves, &folder).ok()?, ledger));
        let (log, ledger) = match cache::read(store.root()).and_then(resume) {
            Some(resumed) => resumed,
            None => {
                let log = Log::open(&folder)?;
                let ledger = Ledger::new(log.origin());
                (log, ledger)
            }
        };
        let mut archive = Self { store, log, ledger, upstream: None };
        archive.catch_up_and_cache()?;
        Ok(archive)
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn log(&self) -> &Log {
        &self.log
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// Takes in what other processes have appended, here or upstream.
    pub fn refresh(&mut self) -> Result<()> {
        self.log.refresh()?;
        if let Some(upstream) = &self.upstream {
            upstream.pull(&self.store, &mut self.log).map_err(ArchiveError::Upstream)?;
        }
        self.catch_up()
    }

    /// The ledger as it was at an earlier size.
    pub fn ledger_at(&self, size: u64) -> Result<Ledger> {
        if size > self.log.size() {
            return Err(ArchiveError::PastTheEnd { asked: size, size: self.log.size() });
        }
        let mut ledger = Ledger::new(self.log.origin());
        replay(&mut ledger, &self.store, &self.log, size)?;
        Ok(ledger)
    }

    pub fn leaderboard(&self, policy: &Policy) -> Leaderboard {
        self.ledger.leaderboard(policy, &|size| self.log.root_at(size))
    }

    /// The record at a position of the log.
    pub fn entry(&self, index: u64) -> Result<Attested> {
        let leaf = usize::try_from(index).ok().and_then(|index| self.log.leaves().get(index));
        let leaf = leaf.ok_or(ArchiveError::PastTheEnd {
            asked: index.saturating_add(1),
            size: self.log.size(),
        })?;
        Attested::read_trusted(&self.store, leaf.attestation)
            .map_err(|error| ArchiveError::BadEntry { index, source: error.into() })
    }

    /// A tree's files, from the private area if it is withheld.
    pub fn files(&self, tree: Held) -> benchproof_objects::Result<Files> {
        tree.files(&self.store, &self.store.withheld())
    }

    /// A tree's layers or recorded downloads.
    pub fn bulk(&self, tree: Held) -> benchproof_objects::Result<benchproof_formats::Bulk<'_>> {
        benchproof_formats::Bulk::of(tree, &self.store, self.store.withheld())
    }

    /// Writes the cache, so that whoever opens the store next starts from here.
    pub fn write_cache(&self) {
        if self.ledger.size() == self.log.size() {
            cache::write(self.store.root(), self.log.history(), &self.ledger);
        }
    }

    /// Forgets the ledger, and derives it from the log again.
    pub(crate) fn reload(&mut self) -> Result<()> {
        let tree = self.log.history().tree();
        let cached = cache::read(self.store.root()).filter(|(leaves, _)| {
            tree.root_at(leaves.size()).is_ok_and(|root| root == leaves.tree().root())
        });
        self.ledger = cached.map_or_else(|| Ledger::new(self.log.origin()), |(_, ledger)| ledger);
        self.catch_up_and_cache()
    }

    fn catch_up_and_cache(&mut self) -> Result<()> {
        let known = self.ledger.size();
        let month = |ledger: &Ledger| Some(ledger.month_at(ledger.entries().last()?.time));
        let month_before = month(&self.ledger);
        self.catch_up()?;
        let (ledger, size) = (&self.ledger, self.ledger.size());
        // A board is derived when it is admitted, and a new month's ranks likewise. Both cost as
        // much as the whole log is long.
        let was_slow = size - known >= Self::CACHE_AFTER
            || ledger.entries().since(known as usize).any(|entry| entry.kind == Kind::Board)
            || month(ledger) != month_before;
        let imports = ledger.imports().filter(|import| import.index >= known);
        let has_many_trials = imports.flat_map(|it| it.trials()).nth(CACHE_AFTER_TRIALS).is_some();
        if has_many_trials || was_slow && size >= Self::CACHE_AFTER {
            self.write_cache();
        }
        Ok(())
    }

    pub(crate) fn catch_up(&mut self) -> Result<()> {
        if self.ledger.size() > self.log.size() {
            return self.reload();
        }
        replay(&mut self.ledger, &self.store, &self.log, self.log.size())
    }
}

impl Drop for Archive {
    /// Freeing a long ledger takes a tenth as long as a board does, and an exit need not wait for it.
    fn drop(&mut self) {
        if self.ledger.size() >= FREE_ASIDE_FROM {
            let ledger = std::mem::take(&mut self.ledger);
            drop(std::thread::Builder::new().spawn(move || drop(ledger)));
        }
    }
}

fn replay(ledger: &mut Ledger, store: &Store, log: &Log, size: u64) -> Result<()> {
    let replayed = ledger.replay_entries(log.history(), size, store);
    replayed.map_err(|error| ArchiveError::BadEntry { index: ledger.size(), source: error.into() })
}
