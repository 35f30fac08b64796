//! The public copy that the hub itself serves. It is a cache, brought up to date when someone asks
//! for the checkpoint.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use benchproof_archive::publish::{
    LockedFolder, Publication, PublishError, Published, WriteFiles, check_extends,
};
use benchproof_archive::{Log, witness};
use benchproof_objects::{Id, RelativePath};
use benchproof_signer::{SignedCheckpoint, Trust};
use benchproof_store::Store;
use benchproof_verifier::Folder;
use benchproof_verifier::copy::FOLDERS;

use crate::error::with_causes;
use crate::problem::{Refused, Reply, blocking};
use crate::state::{SharedArchive, locked};

/// Writing the copy may take one part in this many of the hub's time.
const DUTY: u32 = 3;

pub(crate) struct PublicCopy {
    folder: PathBuf,
    pub(crate) witnesses: Arc<Witnesses>,
    written: Arc<tokio::sync::Mutex<Written>>,
}

struct Written {
    checkpoint: String,
    next_write: Instant,
}

pub(crate) struct Witnesses {
    pub(crate) trust: Trust,
    last_cosigned: Mutex<Option<SignedCheckpoint>>,
}

/// The log at one moment, so that pushes go on while it is published.
pub(crate) struct Snapshot {
    pub(crate) log: Log,
    removed: BTreeSet<Id>,
}

impl PublicCopy {
    /// What an earlier process left may be of another history, if the store was restored.
    pub(crate) fn new(folder: PathBuf, log: &Log, witnesses: Trust) -> Self {
        if check_extends(log, &Folder::open(&folder)).is_err() {
            drop(std::fs::remove_dir_all(&folder));
        }
        let witnesses = Arc::new(Witnesses { trust: witnesses, last_cosigned: Mutex::default() });
        let written = Written { checkpoint: String::new(), next_write: Instant::now() };
        Self { folder, witnesses, written: Arc::new(written.into()) }
    }

    /// Brings the copy up to date, and returns its checkpoint.
    pub(crate) async fn refresh(&self, archive: &Arc<SharedArchive>) -> Reply<String> {
        let mut written = Arc::clone(&self.written).lock_owned().await;
        let shared = Arc::clone(archive);
        let newest = blocking(move || Ok(shared.read().log().checkpoint().to_string())).await?;
        if written.checkpoint == newest {
            return Ok(newest);
        }
        tokio::time::sleep_until(written.next_write.into()).await;
        let (began, folder) = (Instant::now(), self.folder.clone());
        let (archive, witnesses) = (Arc::clone(archive), Arc::clone(&self.witnesses));
        // The lock goes with the work, which carries on if the client hangs up.
        blocking(move || {
            let folder = LockedFolder::create(&folder).map_err(Refused::fault)?;
            let snapshot = Snapshot::take(&archive, &witnesses);
            snapshot.write_to(archive.store(), &folder).map_err(Refused::fault)?;
            let checkpoint = snapshot.log.checkpoint().to_string();
            *written = Written { checkpoint, next_write: began + began.elapsed() * DUTY };
            Ok(written.checkpoint.clone())
        })
        .await
    }

    /// Where a file of the copy would be. `None` for a path outside its layout.
    pub(crate) fn path_of(&self, path: &str) -> Option<PathBuf> {
        let path = RelativePath::new(path).ok()?;
        let folder = path.as_str().split('/').next()?;
        let is_inside = FOLDERS.contains(&folder) && !path.as_str().contains('\\');
        is_inside.then(|| self.folder.join(path.as_str()))
    }

    /// For when a blob has been removed, and must not be served a moment longer. False if the
    /// copy is still there.
    pub(crate) fn forget(&self) -> bool {
        let mut written = self.written.blocking_lock();
        written.checkpoint.clear();
        std::fs::remove_dir_all(&self.folder).is_ok() || !self.folder.exists()
    }
}

impl Witnesses {
    /// The last checkpoint that any of them cosigned. A busy log is soon past it.
    pub(crate) fn last_cosigned(&self) -> Option<SignedCheckpoint> {
        locked(&self.last_cosigned).clone()
    }

    /// Whether each witness that can be asked has cosigned.
    pub(crate) fn all_on(&self, checkpoint: &SignedCheckpoint) -> bool {
        let mut asked = self.trust.witnesses().filter(|witness| witness.url.is_some());
        asked.all(|witness| checkpoint.note().verify(&witness.key).is_ok())
    }

    fn ask(&self, log: &mut Log) {
        for refusal in witness::collect(log, &self.trust) {
            let (error, conflict) = (with_causes(&refusal), refusal.is_conflict());
            tracing::warn!(error, conflict, "no cosignature");
        }
        if self.trust.witnesses().any(|it| log.checkpoint().note().verify(&it.key).is_ok()) {
            *locked(&self.last_cosigned) = Some(log.checkpoint().clone());
        }
    }
}

impl Snapshot {
    /// With the cosignatures of the witnesses that answer.
    pub(crate) fn take(archive: &SharedArchive, witnesses: &Witnesses) -> Self {
        let archive = archive.read();
        let (mut log, removed) = (archive.log().clone(), archive.ledger().removed().clone());
        drop(archive);
        witnesses.ask(&mut log);
        Self { log, removed }
    }

    pub(crate) fn write_to(
        &self,
        store: &Store,
        target: &dyn WriteFiles,
    ) -> Result<Published, PublishError> {
        Publication::new(&self.log, store, &self.removed).write_to(target)
    }
}
