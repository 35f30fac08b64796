//! What is withheld, revealed or removed. Annulling an entry undoes none of that, since what has
//! been published or destroyed stays so.

use std::collections::BTreeSet;

use benchproof_objects::{AnyPage, Held, Id, Lookup, Paged, Source};
use serde::{Deserialize, Serialize};

use crate::ledger::refusal::require;
use crate::records::{Remove, Reveal};
use crate::{Ledger, Refusal};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Disclosure {
    committed: Paged<Id>,
    places: Lookup,
    revealed: BTreeSet<Id>,
    removed: BTreeSet<Id>,
}

impl Disclosure {
    pub(crate) fn commit(&mut self, trees: impl IntoIterator<Item = Held>) {
        for id in trees.into_iter().filter(|tree| tree.is_withheld()).map(Held::id) {
            self.places.insert(id, self.committed.len());
            self.committed.push(id);
        }
    }

    fn is_committed(&self, id: Id) -> bool {
        self.places.candidates(id).any(|at| self.committed[at] == id)
    }

    pub(crate) fn pages(&self) -> impl Iterator<Item = &dyn AnyPage> {
        self.committed.pages().chain(self.places.pages())
    }

    /// Commitments are public. If one could be used twice, anyone could submit a hidden solution,
    /// or another's hidden patch, without having seen it.
    pub(crate) fn check_fresh<const N: usize>(&self, trees: [Held; N]) -> Result<(), Refusal> {
        let is_used = |tree: &Held| tree.is_withheld() && self.is_committed(tree.id());
        require(!trees.iter().any(is_used), Refusal::CommitmentReused)
    }

    pub(crate) fn reveal(&mut self, reveal: &Reveal) {
        self.revealed.extend(reveal.openings.iter().map(|opening| opening.id()));
    }

    pub(crate) fn remove(&mut self, blob: Id) {
        self.removed.insert(blob);
    }
}

impl Ledger {
    /// Withheld, and not revealed since.
    pub fn is_hidden(&self, tree: Held) -> bool {
        tree.is_withheld() && !self.disclosure.revealed.contains(&tree.id())
    }

    /// The blobs that `remove` entries have dropped.
    pub fn removed(&self) -> &BTreeSet<Id> {
        &self.disclosure.removed
    }

    pub(crate) fn check_reveal(&self, reveal: &Reveal, nodes: &impl Source) -> Result<(), Refusal> {
        require(!reveal.openings.is_empty(), Refusal::EmptyReveal)?;
        for opening in &reveal.openings {
            if !self.disclosure.is_committed(opening.id()) {
                return Err(Refusal::UnknownCommitment(*opening));
            }
            nodes.node(*opening)?;
        }
        Ok(())
    }

    pub(crate) fn check_remove(&self, remove: &Remove) -> Result<(), Refusal> {
        require(self.position(remove.blob).is_none(), Refusal::RemovesRecord)?;
        require(!self.removed().contains(&remove.blob), Refusal::AlreadyRemoved)
    }
}
