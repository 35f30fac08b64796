use std::collections::HashSet;
use std::fs;

use benchproof_objects::{AnyLink, Closure, Error, Id, Result};

use super::filler::Filler;
use super::location::Opened;
use super::{Area, Hold, Store, remove_if_present};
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
    /// `roots` is asked twice. Most of the search and of the copying is done beside the writers,
    /// who wait only for what has changed meanwhile.
    #[doc(hidden)]
    pub fn gc<E: From<Error>>(
        &self,
        mut roots: impl FnMut() -> Result<Vec<AnyLink>, E>,
        dry_run: bool,
    ) -> Result<Collected, E> {
        let mut live = Closure::default();
        let mut search = |live: &mut Closure| {
            let roots = [roots()?, self.pins()?].concat();
            Ok::<_, E>(live.extend(&self.public, roots)?)
        };
        search(&mut live)?;
        if !dry_run {
            match self.public.set_apart(|id| reaches(&live, id)) {
                // The damage may be in garbage, which the rest does not read.
                Err(Error::Damaged { .. } | Error::BadPack { .. }) => {}
                other => other?,
            }
        }
        let _alone = self.alone()?;
        search(&mut live)?;
        let is_live = |id| reaches(&live, id);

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

fn reaches(live: &Closure, id: Id) -> bool {
    live.nodes.contains(&id) || live.blobs.contains(&id) || live.withheld.contains(&id)
}

impl Area {
    /// Moves what seems dead into packs of its own. A writer may still come to rely on it.
    fn set_apart(&self, is_live: impl Fn(Id) -> bool) -> Result<()> {
        let _alone = Hold::exclusive(&self.packs_lock())?;
        let mut mixed = self.open_packs()?;
        let holds = |old: &Opened, live| old.pack.objects().any(|(id, _)| is_live(id) == live);
        mixed.retain(|old| holds(old, true) && holds(old, false));
        let (mut dead, mut seen) = (Filler::new(self), HashSet::new());
        for old in &mixed {
            dead.copy(&old.pack, None, |id| !is_live(id) && seen.insert(id))?;
        }
        dead.finish()?;
        self.rewrite(&mixed, is_live)
    }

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
