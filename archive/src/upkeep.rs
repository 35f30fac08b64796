//! What the log asks of its store: which objects to keep, and which to erase.

use std::collections::BTreeSet;

use benchproof_objects::{AnyLink, Id, Source, closure, outline};
use benchproof_rules::records::Remove;
use benchproof_store::Store;

use crate::{Archive, ArchiveError, Result};

impl Archive {
    /// Every attestation and record, as of now.
    pub fn roots(&mut self) -> Result<Vec<AnyLink>> {
        self.refresh()?;
        Ok(self.known_roots().collect())
    }

    /// This archive as it is now, for slow work that must not keep its writers waiting.
    pub fn detached(&self) -> Result<Self> {
        let store = Store::open(self.store.root())?;
        Ok(Self { store, log: self.log.clone(), ledger: self.ledger.clone(), upstream: None })
    }

    /// For a detached archive: takes in what `original` has gained since, with no replay.
    pub fn keep_up_with(&mut self, original: &Self) {
        if self.log.checkpoint() != original.log.checkpoint()
            || self.ledger.size() != original.ledger.size()
        {
            (self.log, self.ledger) = (original.log.clone(), original.ledger.clone());
        }
    }

    pub(crate) fn known_roots(&self) -> impl Iterator<Item = AnyLink> {
        let attestations = self.log.leaves().iter().map(|leaf| AnyLink::Blob(leaf.attestation));
        attestations.chain(self.ledger.entries().iter().map(|entry| AnyLink::Node(entry.id)))
    }

    /// Fails unless the record names a blob that can go without breaking the log.
    pub fn check_removable(&self, remove: &Remove) -> Result<()> {
        let needed = self.structure_among(&BTreeSet::from([remove.blob]))?;
        if needed.is_empty() { Ok(()) } else { Err(ArchiveError::NotABlob { id: remove.blob }) }
    }

    /// Erases the blobs that `remove` entries name, if any is still here or not yet refused.
    pub fn erase_removed(&self) -> Result<()> {
        let (store, mut pending) = (&self.store, BTreeSet::new());
        for id in self.ledger.removed() {
            if !store.is_erased(*id)? {
                pending.insert(*id);
            }
        }
        if !pending.is_empty() {
            store.remove(&(&pending - &self.structure_among(&pending)?))?;
        }
        Ok(())
    }

    /// Those of `ids` that are attestations or nodes of the log, whatever a record calls them.
    fn structure_among(&self, ids: &BTreeSet<Id>) -> Result<BTreeSet<Id>> {
        self.fetch_all_nodes()?;
        let nodes = closure(&self.store, self.known_roots())?.nodes;
        let is_structure = |id: &Id| {
            nodes.contains(id)
                || self.log.leaves().iter().any(|leaf| leaf.attestation == *id)
                || self.store.withheld().get(*id).is_ok_and(|bytes| outline(&bytes).is_ok())
        };
        Ok(ids.iter().copied().filter(is_structure).collect())
    }
}
