//! Writing new packs into an area.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io::BufWriter;

use benchproof_objects::pack::{Effort, Frame, Pack};
use benchproof_objects::{Error, Id, Result};
use bytes::Bytes;
use tempfile::{NamedTempFile, TempPath};

use super::index::Origins;
use super::{Area, list_ids};
use crate::durable;
use crate::pack::{Finished, PackWriter};

/// Up to this size an object is most likely a node. Nodes are kept together, as readers of the
/// log want them and not the blobs.
pub(super) const SMALL_OBJECT_BYTES: u64 = 4096;
/// A pack is ended past either of these, so that its table is quick to read, and dropping one
/// object from it is cheap.
const FULL_PACK_BYTES: u64 = 256 << 20;
const FULL_TABLE_BYTES: u64 = 1 << 20;
const OBJECTS_AT_ONCE: usize = 8192;

type NewPack = PackWriter<BufWriter<File>>;

/// Fills one pack after another.
pub(super) struct Filler<'a> {
    area: &'a Area,
    open: Option<(NewPack, TempPath)>,
    /// Of the open pack's frames.
    origins: Origins,
    written: Vec<Id>,
}

impl<'a> Filler<'a> {
    pub(super) fn new(area: &'a Area) -> Self {
        Self { area, open: None, origins: Origins::new(), written: Vec::new() }
    }

    /// A pack that has room.
    pub(super) fn pack(&mut self) -> Result<&mut NewPack> {
        let is_full = |(pack, _): &mut (NewPack, _)| {
            pack.size() > FULL_PACK_BYTES || pack.table_bytes() > FULL_TABLE_BYTES
        };
        if let Some(full) = self.open.take_if(is_full) {
            self.commit(full, false)?;
        }
        let pack = match self.open.take() {
            Some(pack) => pack,
            None => {
                durable::create_folder(&self.area.packs)?;
                let (file, path) = durable::stage(&self.area.packs)?.into_parts();
                (PackWriter::new(BufWriter::with_capacity(1 << 18, file), &self.area.packs)?, path)
            }
        };
        Ok(&mut self.open.insert(pack).0)
    }

    pub(super) fn add(&mut self, objects: &[(Id, Bytes)], effort: Effort) -> Result<()> {
        objects.chunks(OBJECTS_AT_ONCE).try_for_each(|some| self.pack()?.add(some, effort))
    }

    /// `replaced` is the pack's name, if it is one of this area's that is about to be deleted.
    pub(super) fn copy_frame(
        &mut self,
        pack: &Pack,
        frame: &Frame,
        replaced: Option<Id>,
    ) -> Result<()> {
        let new = self.pack()?;
        let start = new.size();
        new.copy_frame(pack, frame)?;
        self.origins.extend(replaced.map(|name| (start, (name, frame.span.start))));
        Ok(())
    }

    /// Two syncs: the file's, then the folder's.
    fn commit(&mut self, (pack, path): (NewPack, TempPath), is_last: bool) -> Result<()> {
        let Finished { name, size, frames, out } = pack.finish()?;
        let (flushed, _) = out.into_parts();
        durable::commit(NamedTempFile::from_parts(flushed, path), &self.area.path_of(name))?;
        durable::sync_folder(&self.area.packs)?;
        self.written.push(name);
        self.area.index.add(name, size, &frames, &std::mem::take(&mut self.origins), is_last)
    }

    /// The names of the packs, which are durable and indexed.
    pub(super) fn finish(mut self) -> Result<Vec<Id>> {
        if let Some(last) = self.open.take() {
            self.commit(last, true)?;
        }
        Ok(self.written)
    }
}

/// Takes in objects from outside: refuses removed ones, and skips those that are here and sound.
pub(super) struct Intake<'a> {
    area: &'a Area,
    filler: Filler<'a>,
    removed: Vec<Id>,
    seen: HashSet<Id>,
    damaged_packs: BTreeSet<Id>,
}

impl<'a> Intake<'a> {
    pub(super) fn new(area: &'a Area) -> Result<Self> {
        Ok(Self {
            area,
            filler: Filler::new(area),
            removed: list_ids(&area.removed, "")?,
            seen: HashSet::new(),
            damaged_packs: BTreeSet::new(),
        })
    }

    /// Whether `id` has yet to be written.
    pub(super) fn wants(&mut self, id: Id) -> Result<bool> {
        Ok(self.is_first_offer(id)? && !self.has_sound_copy(id)?)
    }

    fn is_first_offer(&mut self, id: Id) -> Result<bool> {
        if self.removed.binary_search(&id).is_ok() {
            return Err(Error::Removed { id });
        }
        Ok(self.seen.insert(id))
    }

    fn has_sound_copy(&mut self, id: Id) -> Result<bool> {
        for at in self.area.index.locate(id)? {
            if self.area.has_sound_table(&at) && self.area.verify(&at).is_ok() {
                return Ok(true);
            }
            self.damaged_packs.insert(at.pack);
        }
        Ok(false)
    }

    pub(super) fn add(&mut self, objects: impl IntoIterator<Item = (Id, Bytes)>) -> Result<()> {
        let (ids, contents): (Vec<Id>, Vec<Bytes>) = objects.into_iter().unzip();
        let listed = self.area.index.lists_each(&ids)?;
        let mut wanted = Vec::new();
        for ((id, bytes), is_listed) in ids.into_iter().zip(contents).zip(listed) {
            if self.is_first_offer(id)? && !(is_listed && self.has_sound_copy(id)?) {
                wanted.push((id, bytes));
            }
        }
        wanted.sort_by_key(|(_, bytes)| bytes.len() as u64 > SMALL_OBJECT_BYTES);
        self.filler.add(&wanted, Effort::Fast)
    }

    pub(super) fn filler(&mut self) -> &mut Filler<'a> {
        &mut self.filler
    }

    pub(super) fn finish(self) -> Result<()> {
        if self.filler.finish()?.is_empty() {
            // The writer of what we skipped may have died between its rename and its sync.
            return durable::sync_folder(&self.area.packs);
        }
        // The objects are safe by now, so a failure to tidy up is no failure to store them.
        let _ = self.area.tidy(&self.damaged_packs);
        Ok(())
    }
}
