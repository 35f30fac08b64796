use std::collections::HashSet;
use std::fs;

use benchproof_objects::{AnyLink, Closure, Error, Id, Result};

use super::location::Opened;
use super::{Area, Store, remove_if_present};
use crate::durable;

/// What no root leads to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Collected {
    pub objects: u64,
    /// Before compression.
    pub bytes: u64,
}

impl Store {
    /// Deletes the public objects that neither `roots` nor a pin leads to. If a node on the way
    /// cannot be read, nothing is deleted. The caller must have no hold.
    ///
    /// `roots` is asked twice: most of the search runs beside the writers, and the rest while
    /// they wait.
    #[doc(hidden)]
    pub fn gc<E: From<Error>>(
        &self,
        mut roots: impl FnMut() -> Result<Vec<AnyLink>, E>,
        dry_run: bool,
    ) -> Result<Collected, E> {
        let mut live = Closure::default();
        let mut search = || {
            let roots = [roots()?, self.pins()?].concat();
            Ok::<_, E>(live.extend(&self.public, roots)?)
        };
        search()?;
        let _alone = self.alone()?;
        search()?;
        let is_live = |id: Id| {
            live.nodes.contains(&id) || live.blobs.contains(&id) || live.withheld.contains(&id)
        };

        let (mut old, mut dead) = (self.public.open_packs()?, HashSet::new());
        old.retain(|Opened { pack, .. }| pack.objects().any(|(id, _)| !is_live(id)));
        dead.extend(old.iter().flat_map(|old| old.pack.objects()).filter(|(id, _)| !is_live(*id)));
        if !dry_run {
            self.public.delete_leftovers()?;
            self.withheld.delete_leftovers()?;
            self.public.rewrite(&old, is_live)?;
        }
        Ok(Collected { objects: dead.len() as u64, bytes: dead.iter().map(|(_, size)| size).sum() })
    }
}

impl Area {
    /// Deletes what killed writers left. No writer may be at work.
    pub(super) fn delete_leftovers(&self) -> Result<()> {
        if !self.packs.exists() {
            return Ok(());
        }
        for entry in fs::read_dir(&self.packs).map_err(Error::io("list", &self.packs))? {
            let entry = entry.map_err(Error::io("list", &self.packs))?;
            if entry.file_name().to_string_lossy().starts_with(durable::TEMPORARY_PREFIX) {
                remove_if_present(&entry.path())?;
            }
        }
        Ok(())
    }
}
