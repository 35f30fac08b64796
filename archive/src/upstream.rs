//! An archive as a replica: it reads like any other, and what is appended goes to a hub.

use std::collections::BTreeSet;

use benchproof_images::{Digest, Shelf};
use benchproof_objects::{Held, Id, Link};
use benchproof_rules::records::Leaderboard;
use benchproof_signer::SecretKey;
use benchproof_store::Store;

use crate::{Archive, ArchiveError, Log, Logged, Result, Upload};

const BOARD_TRIES: u32 = 5;

pub type UpstreamError = Box<dyn std::error::Error + Send + Sync>;

/// The holder of the log's key, seen from a copy of its log.
pub trait Upstream: Send + Sync {
    /// Extends `log` to the newest checkpoint, and stores what admission reads of the new entries.
    fn pull(&self, store: &Store, log: &mut Log) -> std::result::Result<(), UpstreamError>;

    /// Returns once there is a receipt.
    fn push(&self, upload: &Upload) -> std::result::Result<Logged, UpstreamError>;

    /// Logs all, or none.
    fn push_all(&self, uploads: &[Upload]) -> std::result::Result<Vec<Logged>, UpstreamError>;

    /// Stores the nodes that `store` lacks, from these down.
    fn fetch_nodes(
        &self,
        store: &Store,
        roots: BTreeSet<Id>,
    ) -> std::result::Result<(), UpstreamError>;

    /// Stores what `store` lacks of these trees, as far as the upstream has it.
    fn fetch(&self, store: &Store, trees: &[Held]) -> std::result::Result<(), UpstreamError>;

    /// Whether it still has the opening of a commitment.
    fn has_opening(&self, commitment: Id) -> std::result::Result<bool, UpstreamError>;

    fn send_image(&self, from: &Shelf, image: Digest) -> std::result::Result<(), UpstreamError>;

    fn withdraw_image(&self, image: Digest) -> std::result::Result<(), UpstreamError>;
}

impl Archive {
    /// Makes this copy a replica, and brings it up to date.
    pub fn following(mut self, upstream: Box<dyn Upstream>) -> Result<Self> {
        self.upstream = Some(upstream);
        self.refresh()?;
        Ok(self)
    }

    pub fn is_replica(&self) -> bool {
        self.upstream.is_some()
    }

    /// Brings a replica what it lacks of these trees. What the hub says that it does not have is
    /// no error here: reading it gives `Missing`, as it would in the hub's own store.
    pub fn fetch(&self, trees: &[Held]) -> Result<()> {
        let Some(upstream) = &self.upstream else { return Ok(()) };
        let as_it_is_now = |tree: &Held| match self.ledger.is_hidden(*tree) {
            true => Ok(*tree),
            false => tree.tree(&self.store).map(Held::from),
        };
        let trees =
            trees.iter().map(as_it_is_now).collect::<benchproof_objects::Result<Vec<_>>>()?;
        upstream.fetch(&self.store, &trees).map_err(ArchiveError::Upstream)
    }

    /// For what is about to walk the whole log, and would fetch a large entry's nodes one by one.
    pub fn fetch_all_nodes(&self) -> Result<()> {
        let Some(upstream) = &self.upstream else { return Ok(()) };
        let records = self.ledger.entries().iter().map(|entry| entry.id).collect();
        upstream.fetch_nodes(&self.store, records).map_err(ArchiveError::Upstream)
    }

    pub(crate) fn push_all_upstream(&self, uploads: &[Upload]) -> Result<Vec<Logged>> {
        let upstream = self.upstream.as_ref().ok_or(ArchiveError::ReadOnly)?;
        upstream.push_all(uploads).map_err(ArchiveError::Upstream)
    }

    /// The hub refuses a board if an entry has come in between, so it is derived again.
    pub(crate) fn sign_board_upstream(&mut self, key: &SecretKey) -> Result<Link<Leaderboard>> {
        let mut tries = 0;
        loop {
            let (size, (leaderboard, upload)) = (self.ledger.size(), self.board_to_append(key)?);
            let Some(upload) = upload else { return Ok(leaderboard) };
            let pushed = self.push_upstream(&upload);
            self.refresh()?;
            tries += 1;
            if pushed.is_ok() || self.ledger.size() == size || tries == BOARD_TRIES {
                return pushed.map(|_| leaderboard);
            }
        }
    }

    pub(crate) fn push_upstream(&self, upload: &Upload) -> Result<Logged> {
        let upstream = self.upstream.as_ref().ok_or(ArchiveError::ReadOnly)?;
        upstream.push(upload).map_err(ArchiveError::Upstream)
    }
}
