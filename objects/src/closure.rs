use std::collections::BTreeSet;

use crate::{AnyLink, Error, Id, Result, Source, outline};

/// All that some roots link to, directly or not.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Closure {
    pub nodes: BTreeSet<Id>,
    /// Named, but not read: they may be absent from the source.
    pub blobs: BTreeSet<Id>,
    /// Commitments, which are not followed.
    pub withheld: BTreeSet<Id>,
}

impl Closure {
    /// The nodes and blobs, each once.
    pub fn ids(&self) -> impl Iterator<Item = Id> + '_ {
        self.nodes.union(&self.blobs).copied()
    }

    /// Adds the closure of more roots. Nodes that are already in it are not read again.
    #[doc(hidden)]
    pub fn extend(
        &mut self,
        source: &impl Source,
        roots: impl IntoIterator<Item = AnyLink>,
    ) -> Result<()> {
        let mut waiting: Vec<AnyLink> = roots.into_iter().collect();
        while let Some(link) = waiting.pop() {
            match link {
                AnyLink::Blob(id) => drop(self.blobs.insert(id)),
                AnyLink::Withheld(id) => drop(self.withheld.insert(id)),
                AnyLink::Node(id) if self.nodes.insert(id) => {
                    let bytes = source.get(id)?;
                    let node = outline(&bytes).map_err(|source| Error::BadNode { id, source })?;
                    waiting.extend(node.links);
                }
                AnyLink::Node(_) => {}
            }
        }
        Ok(())
    }
}

/// Every node on the way is read, and must be canonical.
pub fn closure(source: &impl Source, roots: impl IntoIterator<Item = AnyLink>) -> Result<Closure> {
    let mut closure = Closure::default();
    closure.extend(source, roots)?;
    Ok(closure)
}
