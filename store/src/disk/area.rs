use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use benchproof_objects::pack::{MAX_SHARED_FRAME_BYTES, PackBytes};
use benchproof_objects::store_layout::{PACKS_FOLDER, PACKS_LOCK};
use benchproof_objects::{Error, Id, Objects, Result, Source};
use bytes::Bytes;

use super::Hold;
use super::filler::Intake;
use super::frame_cache::FrameCache;
use super::index::Index;
use super::location::{Location, Opened};
use crate::pack::{self};

/// A folder of packs, and its index. A store has a public one and a withheld one.
#[derive(Debug)]
pub struct Area {
    root: PathBuf,
    pub(super) packs: PathBuf,
    /// The store's list of refused ids, which both areas obey.
    pub(super) removed: PathBuf,
    pub(super) index: Index,
    frames: FrameCache,
    /// Each with its time of change, so that this does not hide damage.
    sound_tables: Mutex<HashSet<(Id, Option<SystemTime>)>>,
}

impl Area {
    pub(super) fn new(root: &Path, removed: PathBuf) -> Self {
        let packs = root.join(PACKS_FOLDER);
        let index = Index::new(root.join("index.sqlite"), packs.clone());
        let (frames, sound_tables) = Default::default();
        Self { root: root.to_owned(), packs, removed, index, frames, sound_tables }
    }

    /// Stores the objects durably. Those that are here and sound are skipped, and damaged ones are
    /// written again. If one of them was removed from the store, none is stored.
    pub fn put(&self, objects: &Objects) -> Result<()> {
        self.put_in_order(objects, &HashMap::new())
    }

    /// Like [`Self::put`]. Objects of one rank lie together, so that they can be read together.
    pub fn put_in_order(&self, objects: &Objects, ranks: &HashMap<Id, usize>) -> Result<()> {
        if objects.is_empty() {
            return Ok(());
        }
        let mut intake = Intake::new(self)?;
        let mut held = Vec::from_iter(objects.iter().map(|(id, bytes)| (id, bytes.clone())));
        held.sort_by_cached_key(|(id, _)| ranks.get(id).copied());
        intake.add(held)?;
        let deferred = Vec::from_iter(objects.deferred());
        for batch in pack::runs(&deferred, MAX_SHARED_FRAME_BYTES, |(_, size)| *size) {
            let read = batch.iter().map(|(id, _)| Ok((*id, objects.get(*id)?)));
            intake.add(read.collect::<Result<Vec<_>>>()?)?;
        }
        intake.finish()
    }

    pub(super) fn path_of(&self, pack: Id) -> PathBuf {
        self.packs.join(benchproof_objects::pack::file_name(pack))
    }

    /// Whoever deletes a pack holds this exclusively.
    pub(super) fn packs_lock(&self) -> PathBuf {
        self.root.join(PACKS_LOCK)
    }

    /// Where `repair` puts damaged packs aside.
    pub(super) fn quarantine(&self) -> PathBuf {
        self.root.join("damaged")
    }

    pub(super) fn open_pack(&self, name: Id) -> Result<Opened> {
        Ok(Opened { name, pack: pack::open(self.path_of(name))? })
    }

    /// Every pack in the folder, oldest first.
    pub(super) fn open_packs(&self) -> Result<Vec<Opened>> {
        let mut names = pack::list(&self.packs)?;
        let age =
            |name: &Id| fs::metadata(self.path_of(*name)).and_then(|file| file.modified()).ok();
        names.sort_by_cached_key(age);
        names.into_iter().map(|name| self.open_pack(name)).collect()
    }

    /// Tries each copy in turn. A pack that has gone was replaced, so the index is asked again.
    pub(super) fn first_copy<T>(
        &self,
        id: Id,
        mut read: impl FnMut(&Location) -> Result<T>,
    ) -> Result<T> {
        loop {
            let (mut failure, mut vanished) = (Error::Missing { id }, false);
            for at in self.index.locate(id)? {
                match read(&at) {
                    Ok(value) => return Ok(value),
                    Err(error) if error.is_not_found() => vanished = true,
                    Err(Error::BadPack { path, .. }) => failure = Error::Damaged { id, path },
                    Err(error) => failure = error,
                }
            }
            if !vanished {
                return Err(failure);
            }
            self.index.refresh()?;
        }
    }

    fn open_at(&self, at: &Location) -> Result<(PackBytes, Option<SystemTime>)> {
        let path = self.path_of(at.pack);
        let file = fs::metadata(&path).map_err(Error::io("read", &path))?;
        let packed = crate::pack::bytes_at(path);
        if file.len() != at.pack_size {
            return Err(packed.damaged(at.id));
        }
        Ok((packed, file.modified().ok()))
    }

    pub(super) fn read(&self, at: &Location) -> Result<Bytes> {
        let (packed, modified) = self.open_at(at)?;
        let bytes = if at.size == at.frame.unpacked {
            packed.unpack(at.frame)?
        } else {
            let key = (at.pack, modified, at.frame);
            let frame = self.frames.get(key, || packed.unpack(at.frame))?;
            let part = frame.get(at.skip as usize..at.skip.saturating_add(at.size) as usize);
            // A copy, or a small object that is kept would keep its whole frame in memory.
            Bytes::copy_from_slice(part.unwrap_or_default())
        };
        if Id::of(&bytes) == at.id { Ok(bytes) } else { Err(packed.damaged(at.id)) }
    }

    /// Whether this copy would still be found without the index.
    pub(super) fn has_sound_table(&self, at: &Location) -> bool {
        let Ok((_, modified)) = self.open_at(at) else { return false };
        let mut sound = self.sound_tables.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (at.pack, modified);
        sound.contains(&key) || self.open_pack(at.pack).is_ok() && sound.insert(key)
    }

    /// Checks one copy, in bounded memory.
    pub(super) fn verify(&self, at: &Location) -> Result<()> {
        if at.frame.is_large() {
            self.open_at(at)?.0.stream(at.frame, at.id, &mut io::sink())
        } else {
            self.read(at).map(drop)
        }
    }

    /// Writes out an object of any size. A large one is read twice, so that no byte is written
    /// before all have been checked.
    pub fn copy_to(&self, id: Id, out: &mut dyn Write) -> Result<()> {
        let large = |at: &Location| self.verify(at).map(|()| *at);
        if self.size_of(id)? <= MAX_SHARED_FRAME_BYTES {
            return out.write_all(&self.get(id)?).map_err(|source| Error::Output { id, source });
        }
        let _in_place = Hold::shared(&self.packs_lock())?;
        let at = self.first_copy(id, large)?;
        self.open_at(&at)?.0.stream(at.frame, id, out)
    }

    /// An object's size in bytes, without reading it.
    pub fn size_of(&self, id: Id) -> Result<u64> {
        self.first_copy(id, |at| Ok(at.size))
    }

    /// The one object whose id starts with `prefix`.
    pub fn resolve(&self, prefix: &str) -> Result<Id> {
        let digits = prefix.to_ascii_lowercase();
        let bounds = (format!("{digits:0<64}").parse(), format!("{digits:f<64}").parse());
        let prefix = prefix.to_owned();
        let ((Ok(low), Ok(high)), false) = (bounds, digits.is_empty()) else {
            return Err(Error::BadPrefix { prefix });
        };
        match self.index.between(low, high)?[..] {
            [id] => Ok(id),
            [] => Err(Error::UnknownPrefix { prefix }),
            ref several => Err(Error::AmbiguousPrefix { prefix, candidates: several.to_vec() }),
        }
    }
}

impl Source for Area {
    fn size(&self, id: Id) -> Result<u64> {
        self.size_of(id)
    }

    fn get(&self, id: Id) -> Result<Bytes> {
        self.first_copy(id, |at| self.read(at))
    }

    fn contains(&self, id: Id) -> Result<bool> {
        Ok(!self.index.locate(id)?.is_empty())
    }
}
