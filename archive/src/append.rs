use std::collections::HashMap;

use benchproof_objects::{Id, Layered, Link};
use benchproof_rules::records::{Board, Kind, Leaderboard};
use benchproof_signer::{Leaf, SecretKey};

use crate::{Archive, ArchiveError, Draft, Rejection, Result, Scanned, Upload};

/// Where a record stands in the log. `Log::receipt` proves it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Logged {
    pub id: Id,
    pub index: u64,
    /// False if it was there already.
    pub new: bool,
}

/// Entries that the ledger has admitted, and the disk does not hold yet.
#[derive(Default)]
struct Batch {
    draft: Draft,
    leaves: Vec<Leaf>,
    /// Which of them brought each public object. Readers of the log want them in that order.
    brought_by: HashMap<Id, usize>,
}

impl Archive {
    /// For a command that has much to do before it appends.
    pub fn check_writable(&self) -> Result<()> {
        if self.log.has_key() || self.is_replica() { Ok(()) } else { Err(ArchiveError::ReadOnly) }
    }

    /// Returns once the entry is durable. Appending a record again gives its first entry.
    pub fn append(&mut self, upload: Upload, now: u64) -> Result<Logged> {
        if self.is_replica() {
            let logged = self.push_upstream(&upload)?;
            return self.refresh().map(|()| logged);
        }
        self.transact(|archive, batch| archive.stage_or_fail(batch, upload, 0, now))
    }

    /// Appends all, or none.
    pub fn append_all(&mut self, uploads: Vec<Upload>, now: u64) -> Result<Vec<Logged>> {
        if self.is_replica() {
            let logged = self.push_all_upstream(&uploads)?;
            return self.refresh().map(|()| logged);
        }
        self.transact(|archive, batch| {
            let stage = |(position, upload)| archive.stage_or_fail(batch, upload, position, now);
            uploads.into_iter().enumerate().map(stage).collect()
        })
    }

    /// Appends those that are admissible, with one set of syncs for them all. The caller has
    /// scanned them, so that it need not hold the archive meanwhile.
    pub fn append_each(
        &mut self,
        uploads: Vec<Scanned>,
        now: u64,
    ) -> Result<Vec<std::result::Result<Logged, Rejection>>> {
        self.transact(|archive, batch| {
            Ok(uploads.into_iter().map(|upload| archive.stage(batch, upload, now)).collect())
        })
    }

    /// Signs the board under the policy in force, unless the log already ends with it.
    pub fn sign_board(&mut self, key: &SecretKey, now: u64) -> Result<Link<Leaderboard>> {
        if self.is_replica() {
            return self.sign_board_upstream(key);
        }
        self.transact(|archive, batch| {
            let (leaderboard, upload) = archive.board_to_append(key)?;
            if let Some(upload) = upload {
                archive.stage_or_fail(batch, upload, 0, now)?;
            }
            Ok(leaderboard)
        })
    }

    /// The board, and its signed record unless the log ends with one.
    pub(crate) fn board_to_append(
        &self,
        key: &SecretKey,
    ) -> Result<(Link<Leaderboard>, Option<Upload>)> {
        let mut draft = Draft::default();
        let leaderboard = draft.objects.put_node(&self.leaderboard(&self.ledger.policy()))?;
        let is_new = self.ledger.entries().last().is_none_or(|last| last.kind != Kind::Board);
        let upload = is_new.then(|| draft.sign(key, self.log.origin(), Board { leaderboard }));
        Ok((leaderboard, upload.transpose()?))
    }

    /// Runs `stage` on the newest ledger, with other writers and `gc` locked out, then writes the
    /// objects and only after them the leaves.
    fn transact<T>(&mut self, stage: impl FnOnce(&mut Self, &mut Batch) -> Result<T>) -> Result<T> {
        if !self.log.has_key() {
            return Err(ArchiveError::ReadOnly);
        }
        let _hold = self.store.hold()?;
        let lock = self.log.lock()?;
        self.catch_up()?;
        let mut batch = Batch::default();
        let result = stage(self, &mut batch).and_then(|staged| {
            if !batch.draft.withheld.is_empty() {
                self.store.withheld().put(&batch.draft.withheld)?;
            }
            if !batch.draft.objects.is_empty() {
                self.store.public().put_in_order(&batch.draft.objects, &batch.brought_by)?;
            }
            if !batch.leaves.is_empty() {
                self.log.append(&lock, &batch.leaves)?;
            }
            Ok(staged)
        });
        if result.is_err() && !batch.leaves.is_empty() {
            // The ledger is ahead of the disk.
            self.reload()?;
        }
        result
    }

    fn stage_or_fail(
        &mut self,
        batch: &mut Batch,
        upload: Upload,
        position: usize,
        now: u64,
    ) -> Result<Logged> {
        let kind = upload.entry.record.body.kind();
        let staged = self.scan_and_stage(batch, upload, now);
        staged.map_err(|source| ArchiveError::Rejected { position, kind, source })
    }

    fn scan_and_stage(
        &mut self,
        batch: &mut Batch,
        upload: Upload,
        now: u64,
    ) -> std::result::Result<Logged, Rejection> {
        let id = upload.entry.id;
        let public = Layered(&batch.draft.objects, &self.store);
        let private = Layered(&batch.draft.withheld, self.store.withheld());
        match (Scanned::over(upload, public, private), self.ledger.position(id)) {
            // A logged record gives its entry even if its files are gone.
            (Err(Rejection::Incomplete(_) | Rejection::Unreadable(_)), Some(index)) => {
                Ok(Logged { id, index, new: false })
            }
            (scanned, _) => self.stage(batch, scanned?, now),
        }
    }

    fn stage(
        &mut self,
        batch: &mut Batch,
        scanned: Scanned,
        now: u64,
    ) -> std::result::Result<Logged, Rejection> {
        let mut upload = scanned.into_upload();
        let id = upload.entry.id;
        let settled = upload.settle(&self.store, &batch.draft, &self.ledger);
        let logged = if let Some(index) = self.ledger.position(id) {
            let logged = Logged { id, index, new: false };
            if settled.is_err() {
                return Ok(logged);
            }
            // Its objects are stored again, which heals any that are damaged.
            logged
        } else {
            settled?;
            let time = self.ledger.entries().last().map_or(now, |last| last.time.max(now));
            let nodes = Layered(&upload.objects, Layered(&batch.draft.objects, &self.store));
            let log = &self.log;
            let index =
                self.ledger.admit(&upload.entry, time, &nodes, &|size| log.root_at(size))?;
            batch.leaves.push(Leaf { attestation: upload.entry.attestation, time });
            Logged { id, index, new: true }
        };
        for (id, _) in upload.objects.iter() {
            batch.brought_by.entry(id).or_insert(batch.leaves.len());
        }
        batch.draft.objects.merge(upload.objects);
        batch.draft.withheld.merge(upload.withheld);
        Ok(logged)
    }
}
