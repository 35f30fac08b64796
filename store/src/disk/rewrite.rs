//! Replacing packs. The new ones are durable and indexed before an old one is deleted, so a crash
//! leaves duplicates at worst. Every caller holds the area's `packs_lock`.

use std::collections::{BTreeSet, HashSet};

use benchproof_objects::pack::Pack;
use benchproof_objects::{Id, Result};

use super::filler::Filler;
use super::location::Opened;
use super::{Area, Hold, remove_if_present};
use crate::durable;

/// Each push makes a pack. So many of them under this size are merged into one.
const TINY_PACK_BYTES: u64 = 1 << 20;
const MOST_TINY_PACKS: usize = 64;

impl Filler<'_> {
    /// Copies the objects that `keep` accepts, checking each. Whole frames are not packed again.
    pub(super) fn copy(
        &mut self,
        pack: &Pack,
        replaced: Option<Id>,
        mut keep: impl FnMut(Id) -> bool,
    ) -> Result<()> {
        for frame in pack.frames() {
            let kept: Vec<bool> = frame.objects.iter().map(|(id, _)| keep(*id)).collect();
            if !kept.contains(&false) {
                pack.check_frame(frame)?;
                self.copy_frame(pack, frame, replaced)?;
            } else if kept.contains(&true) {
                let objects = pack.read_frame(frame)?.into_iter().zip(kept);
                let objects: Vec<_> = objects.filter_map(|(it, kept)| kept.then_some(it)).collect();
                self.add(&objects, frame.effort)?;
            }
        }
        Ok(())
    }
}

impl Area {
    /// Replaces `old` by packs with one copy of each object that `keep` accepts.
    pub(super) fn rewrite(&self, old: &[Opened], keep: impl Fn(Id) -> bool) -> Result<()> {
        let (mut filler, mut seen) = (Filler::new(self), HashSet::new());
        for Opened { name, pack } in old {
            filler.copy(pack, Some(*name), |id| keep(id) && seen.insert(id))?;
        }
        self.replace(old, filler)
    }

    pub(super) fn replace(&self, old: &[Opened], new: Filler) -> Result<()> {
        let new = new.finish()?;
        let old: Vec<&Opened> = old.iter().filter(|old| !new.contains(&old.name)).collect();
        if old.is_empty() {
            return Ok(());
        }
        old.iter().try_for_each(|old| remove_if_present(old.pack.path()))?;
        durable::sync_folder(&self.packs)?;
        // A large pack's rows take a while, and a writer may get in between two transactions.
        let mut batches = crate::pack::runs(&old, TINY_PACK_BYTES * 16, |old| old.pack.size());
        batches.try_for_each(|some| self.index.forget(some))
    }

    /// What a writer does on its way out, unless someone else is busy with the packs: it drops
    /// the damaged packs that it has made up for, and merges tiny ones.
    pub(super) fn tidy(&self, damaged: &BTreeSet<Id>) -> Result<()> {
        if damaged.is_empty() && self.index.smaller_than(TINY_PACK_BYTES)?.len() < MOST_TINY_PACKS {
            return Ok(());
        }
        let Some(_alone) = Hold::try_exclusive(&self.packs_lock())? else { return Ok(()) };
        damaged.iter().try_for_each(|name| self.drop_if_made_up_for(*name))?;
        let tiny = self.index.smaller_than(TINY_PACK_BYTES)?;
        if tiny.len() < MOST_TINY_PACKS {
            return Ok(());
        }
        // Damaged ones are left for `repair`.
        let is_sound = |old: &Opened| old.pack.check_name(old.name).is_ok();
        let tiny: Vec<_> =
            tiny.into_iter().flat_map(|name| self.open_pack(name)).filter(is_sound).collect();
        self.rewrite(&tiny, |_| true)
    }
}
