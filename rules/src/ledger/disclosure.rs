//! What is withheld, revealed or removed. Annulling an entry undoes none of that, since what has
//! been published or destroyed stays so.

use std::collections::BTreeSet;

use benchproof_objects::{Held, Id, Source};
use serde::{Deserialize, Serialize};

use crate::ledger::refusal::require;
use crate::records::{Remove, Reveal};
use crate::{Ledger, Refusal};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Disclosure {
    committed: BTreeSet<Id>,
    revealed: BTreeSet<Id>,
    removed: BTreeSet<Id>,
}

impl Disclosure {
    pub(crate) fn commit(&mut self, trees: impl IntoIterator<Item = Held>) {
        self.committed.extend(trees.into_iter().filter(|tree| tree.is_withheld()).map(Held::id));
    }

    /// Commitments are public. Were one allowed twice, anyone could submit a hidden solution, or
    /// another's hidden patch, without having seen it.
    pub(crate) fn commit_fresh<const N: usize>(&mut self, trees: [Held; N]) -> Result<(), Refusal> {
        let used =
            trees.iter().any(|tree| tree.is_withheld() && self.committed.contains(&tree.id()));
        require(!used, "it uses the commitment of an earlier entry")?;
        self.commit(trees);
        Ok(())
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

    pub(crate) fn admit_reveal(
        &mut self,
        reveal: &Reveal,
        nodes: &impl Source,
    ) -> Result<(), Refusal> {
        require(!reveal.openings.is_empty(), "it reveals nothing")?;
        for opening in &reveal.openings {
            if !self.disclosure.committed.contains(&opening.id()) {
                return Err(Refusal::UnknownTarget { id: opening.id(), expected: "a commitment" });
            }
            nodes.node(*opening)?;
        }
        self.disclosure.revealed.extend(reveal.openings.iter().map(|opening| opening.id()));
        Ok(())
    }

    pub(crate) fn admit_remove(&mut self, remove: &Remove) -> Result<(), Refusal> {
        require(self.position(remove.blob).is_none(), "a record cannot be removed")?;
        require(self.disclosure.removed.insert(remove.blob), "that blob is removed already")
    }
}
