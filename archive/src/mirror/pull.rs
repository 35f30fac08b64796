//! Bringing a store up to a public copy. Objects come first and the log last, so a store never
//! has an entry that was not checked, or whose objects it lacks.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use benchproof_objects::pack::Pack;
use benchproof_objects::store_layout::LOG_FOLDER;
use benchproof_objects::{AnyLink, Id, Source, closure};
use benchproof_rules::Ledger;
use benchproof_signer::{Conflict, Leaf, Leaves, SignedCheckpoint, Trust};
use benchproof_store::{self as store, Hold, Store, durable, pack};
use benchproof_verifier::copy::{self, CHECKPOINT, PackFile, PackKind, Snapshot};
use benchproof_verifier::{Flaw, ReadFiles};
use rayon::prelude::*;

use super::download::Downloads;
use super::{Error, Mirror, Progress, Result};
use crate::{Archive, Log};

/// Within the store. What an interrupted pull leaves here, the next one goes on from.
const DOWNLOADS: &str = "downloads";

pub struct Pull<'a> {
    pub mirror: &'a Mirror,
    pub trust: &'a Trust,
    /// Fetch the blobs that a records-only store has left behind, and all new ones from now on.
    pub complete: bool,
    pub progress: Progress<'a>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Pulled {
    pub log_size: u64,
    pub new_entries: u64,
    pub bytes_fetched: u64,
    /// The copy is older than the store, and agrees with it.
    pub behind: bool,
}

impl Mirror {
    /// Nobody's signature has been checked.
    pub(super) fn checkpoint(&self) -> Result<SignedCheckpoint> {
        if self.read(CHECKPOINT, 0).map_err(Error::io("fetch", CHECKPOINT))?.is_none() {
            return Err(Error::NoCopy);
        }
        Ok(copy::read_checkpoint(self)?)
    }

    pub(super) fn trusted_checkpoint(&self, trust: &Trust) -> Result<SignedCheckpoint> {
        let checkpoint = self.checkpoint()?;
        trust.check(&checkpoint).map_err(Error::Untrusted)?;
        Ok(checkpoint)
    }

    /// The log's entries as the mirror has them. Nothing vouches for them yet.
    pub(crate) fn leaves(&self) -> Result<Vec<Leaf>> {
        self.at_rest(|| Ok(Snapshot::read(self, self.checkpoint()?)?.leaves(self, 0)?))
    }
}

impl Pull<'_> {
    /// The store at `root` may have no log yet.
    pub fn run(&self, root: &Path) -> Result<Pulled> {
        // Opened here, so that nothing is fetched on demand behind the checks' backs.
        let store = Store::open(root)?;
        let _alone = Hold::exclusive(&root.join("pull.lock"))?;
        let pulled = self.mirror.at_rest(|| self.try_once(&store))?;
        let downloads = root.join(DOWNLOADS);
        if downloads.exists() {
            fs::remove_dir_all(&downloads).map_err(Error::io("delete", &downloads))?;
        }
        Archive::over(store)?.erase_removed()?;
        Ok(pulled)
    }

    fn try_once(&self, store: &Store) -> Result<Pulled> {
        let checkpoint = self.mirror.trusted_checkpoint(self.trust)?;
        let log_folder = store.root().join(LOG_FOLDER);
        let has_log = Archive::exists(store);
        let archive = has_log.then(|| Archive::open(store.root())).transpose()?;
        let log = archive.as_ref().map(Archive::log);
        let (known, size) = (log.map_or(0, |log| log.size()), checkpoint.unverified().size);
        if let Some(log) = log {
            checkpoint.verify(log.verifier_key()).map_err(Error::Untrusted)?;
            if size <= known {
                refuse_fork(&checkpoint, log.checkpoint(), log.history(), store)?;
            }
        }
        let mut pulled = Pulled { log_size: known, behind: size < known, ..Pulled::default() };
        let is_partial = store.promisor()?.is_some();
        let completing = is_partial && self.complete;
        if size < known || (has_log && size == known && !completing) {
            return Ok(pulled);
        }

        let snapshot = Snapshot::read(self.mirror, checkpoint.clone())?;
        let leaves = self.leaves(&snapshot, log, store)?;
        let wanted = |pack: &&PackFile| match pack.holds {
            PackKind::Blobs if is_partial => completing,
            _ => pack.log_size > known,
        };
        let packs: Vec<_> = snapshot.manifest().packs.iter().filter(wanted).collect();
        let _hold = store.hold()?;
        pulled.bytes_fetched = self.take_packs(&packs, store)?;

        let key = self.trust.signer_of(&checkpoint).map_err(Error::Untrusted)?;
        let mut ledger =
            archive.as_ref().map_or_else(|| Ledger::new(key.name()), |it| it.ledger().clone());
        let verified = ledger.verify_entries(&leaves, store);
        verified.map_err(|error| Error::BadEntry { index: ledger.size(), source: error.into() })?;
        let first_unchecked = if completing { 0 } else { known };
        require_closure(&ledger, first_unchecked, !is_partial || completing, store)?;

        let new = &Vec::from_iter(leaves.all().since(known as usize).copied());
        match log.cloned() {
            None => drop(Log::create_copy(&log_folder, key, new, &checkpoint)?),
            Some(mut log) => {
                let lock = log.lock()?;
                if log.size() != known {
                    return Err(Error::Overtaken);
                }
                log.adopt(&lock, new, &checkpoint)?;
            }
        }
        if completing {
            store.set_promisor(None)?;
        }
        Ok(Pulled { log_size: size, new_entries: size - known, ..pulled })
    }

    /// The whole log under the snapshot's checkpoint. Only what `log` lacks is fetched.
    fn leaves(&self, snapshot: &Snapshot, log: Option<&Log>, store: &Store) -> Result<Leaves> {
        let extend = |mut leaves: Leaves| {
            let new = snapshot.leaves(self.mirror, leaves.size())?;
            let pushed = new.into_iter().try_for_each(|leaf| leaves.push(leaf));
            let checked = pushed.and_then(|()| leaves.check(snapshot.checkpoint().unverified()));
            Ok::<_, Error>(checked.map(|()| leaves).map_err(Error::bad("tile/entries")))
        };
        let extended = extend(log.map(|log| log.history().clone()).unwrap_or_default())?;
        if let (Err(_), Some(log)) = (&extended, log) {
            // Its own entries, from the start, tell a fork from damage.
            let theirs = extend(Leaves::default())??;
            refuse_fork(log.checkpoint(), snapshot.checkpoint(), &theirs, store)?;
        }
        extended
    }

    /// Returns the bytes fetched.
    fn take_packs(&self, packs: &[&PackFile], store: &Store) -> Result<u64> {
        let folder = store.root().join(DOWNLOADS);
        durable::create_folder(&folder)?;
        let file = |pack: &PackFile| folder.join(benchproof_objects::pack::file_name(pack.name));
        let mut packs: Vec<_> =
            packs.iter().copied().filter(|it| !was_taken(&file(it), store)).collect();
        let mut seen = HashSet::new();
        packs.retain(|pack| seen.insert(pack.name));
        let downloads = Downloads::new(self.mirror, &packs, self.progress);
        let mut fetched = 0;
        // A few at a time, which bounds the disk that downloads take.
        for some in packs.chunks(4) {
            let fetch = |pack: &&PackFile| fetch_sound(&downloads, pack, file(pack));
            for (listed, outcome) in some.iter().zip(some.par_iter().map(fetch).collect::<Vec<_>>())
            {
                let (pack, bytes) = outcome?;
                store.put_pack(&pack).map_err(|error| blame(listed, error))?;
                let ids: Vec<u8> = pack.objects().flat_map(|(id, _)| *id.as_bytes()).collect();
                durable::write(&pack.path().with_extension("taken"), &ids)?;
                fs::remove_file(pack.path()).map_err(Error::io("delete", pack.path()))?;
                fetched += bytes;
            }
        }
        Ok(fetched)
    }
}

/// Whether an interrupted pull took this pack in, and `gc` has not undone that.
fn was_taken(download: &Path, store: &Store) -> bool {
    let is_here = |id: &[u8; 32]| store.contains(Id::from_bytes(*id)).unwrap_or(false);
    fs::read(download.with_extension("taken"))
        .is_ok_and(|ids| ids.as_chunks().0.iter().all(is_here))
}

/// A part left by an earlier try may be what is wrong, so then it starts afresh.
fn fetch_sound(downloads: &Downloads, listed: &PackFile, to: PathBuf) -> Result<(Pack, u64)> {
    let is_resumed = to.exists();
    let bytes = downloads.fetch(listed, &to)?;
    if !to.exists() {
        return Err(Error::bad(listed.path())(Flaw::Missing));
    }
    match pack::open(&to).and_then(|pack| pack.check_name(listed.name).map(|()| pack)) {
        Ok(pack) => Ok((pack, bytes)),
        Err(error) => {
            fs::remove_file(&to).map_err(Error::io("delete", &to))?;
            if is_resumed { fetch_sound(downloads, listed, to) } else { Err(blame(listed, error)) }
        }
    }
}

fn blame(pack: &PackFile, error: store::Error) -> Error {
    match error {
        store::Error::BadPack { .. } | store::Error::Damaged { .. } => {
            Error::bad(pack.path())(Flaw::Changed)
        }
        other => other.into(),
    }
}

/// `leaves` are those of the `longer` checkpoint.
fn refuse_fork(
    shorter: &SignedCheckpoint,
    longer: &SignedCheckpoint,
    leaves: &Leaves,
    store: &Store,
) -> Result<()> {
    match Conflict::find(shorter, longer, leaves.tree())? {
        Some(conflict) => {
            Err(Error::Fork { proof: crate::log::save_conflict(&conflict, store.root())? })
        }
        None => Ok(()),
    }
}

fn require_closure(ledger: &Ledger, first: u64, with_blobs: bool, store: &Store) -> Result<()> {
    let records = ledger.entries().since(first as usize).map(|it| AnyLink::Node(it.id));
    let linked = closure(store, records).map_err(Error::Incomplete)?;
    for id in linked.blobs.difference(ledger.removed()).filter(|_| with_blobs) {
        if !store.contains(*id)? {
            return Err(Error::Incomplete(store::Error::Missing { id: *id }));
        }
    }
    Ok(())
}
