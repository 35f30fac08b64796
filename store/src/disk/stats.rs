use std::collections::HashSet;

use benchproof_objects::{AnyLink, Error, Result, closure};
use serde::Serialize;

use super::{Area, Hold, Store};

/// What one area holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stats {
    pub objects: u64,
    /// Each object once, before compression.
    pub object_bytes: u64,
    pub packs: u64,
    pub pack_bytes: u64,
    pub index_bytes: u64,
}

/// The size of a closure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Size {
    pub nodes: u64,
    pub blobs: u64,
    /// Each object once, before compression.
    pub bytes: u64,
    /// Blobs that are not in the store, so are not in `bytes`.
    pub absent: u64,
    /// Commitments, which are not followed.
    pub withheld: u64,
}

impl Area {
    pub fn stats(&self) -> Result<Stats> {
        let _in_place = Hold::shared(&self.packs_lock())?;
        let packs = self.open_packs()?;
        let objects: HashSet<_> = packs.iter().flat_map(|opened| opened.pack.objects()).collect();
        Ok(Stats {
            objects: objects.len() as u64,
            object_bytes: objects.iter().map(|(_, size)| size).sum(),
            packs: packs.len() as u64,
            pack_bytes: packs.iter().map(|opened| opened.pack.size()).sum(),
            index_bytes: self.index.size(),
        })
    }
}

impl Store {
    /// Of the public area.
    #[doc(hidden)]
    pub fn stats(&self) -> Result<Stats> {
        self.public.stats()
    }

    #[doc(hidden)]
    pub fn closure_size(&self, root: AnyLink) -> Result<Size> {
        let closure = closure(self, [root])?;
        let mut size = Size {
            nodes: closure.nodes.len() as u64,
            blobs: closure.blobs.len() as u64,
            withheld: closure.withheld.len() as u64,
            ..Size::default()
        };
        for id in closure.ids() {
            match self.public.size_of(id) {
                Err(Error::Missing { .. }) => size.absent += 1,
                bytes => size.bytes += bytes?,
            }
        }
        Ok(size)
    }
}
