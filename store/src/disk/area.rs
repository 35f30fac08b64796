use std::collections::HashMap;
use std::fs;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use tempfile::NamedTempFile;

use super::frame_cache::FrameCache;
use super::index::{Index, Location};
use crate::pack::{self, Effort, Finished, Pack, PackWriter, Packed};
use crate::{Error, Id, Objects, Result, Source, durable};

/// Below this size an object is most likely a node. Nodes are kept together, as readers of the
/// log want them and not the blobs.
const SMALL_OBJECT_BYTES: usize = 4096;

pub(super) type NewPack = PackWriter<BufWriter<NamedTempFile>>;

/// A folder of packs, and its index. A store has a public one and a withheld one.
#[derive(Debug)]
pub struct Area {
    pub(super) packs: PathBuf,
    pub(super) index: Index,
    frames: FrameCache,
}

impl Area {
    pub(super) fn new(root: &Path) -> Self {
        let packs = root.join("packs");
        let index = Index::new(root.join("index.sqlite"), packs.clone());
        Self { packs, index, frames: FrameCache::default() }
    }

    /// Stores the objects durably, in one pack. Those that are here and sound are skipped, and
    /// damaged ones are written again.
    pub fn put(&self, objects: &Objects) -> Result<()> {
        let (mut tables, mut wanted) = (HashMap::new(), Vec::new());
        for (id, bytes) in objects.iter() {
            if !self.is_sound(id, &mut tables)? {
                wanted.push((id, bytes.clone()));
            }
        }
        if wanted.is_empty() {
            // Their writer may have died between naming its pack and syncing the name.
            return if objects.is_empty() { Ok(()) } else { durable::sync_folder(&self.packs) };
        }
        wanted.sort_by_key(|(_, bytes)| bytes.len() > SMALL_OBJECT_BYTES);
        let mut pack = self.new_pack()?;
        pack.add(&wanted, Effort::Fast)?;
        self.commit(pack).map(drop)
    }

    /// Whether a copy reads well, and would still be found without the index.
    fn is_sound(&self, id: Id, tables: &mut HashMap<Id, bool>) -> Result<bool> {
        Ok(self.index.locate(id)?.iter().any(|at| {
            *tables.entry(at.pack).or_insert_with(|| Pack::open(self.path_of(at.pack)).is_ok())
                && self.read(id, at).is_ok()
        }))
    }

    pub(super) fn path_of(&self, pack: Id) -> PathBuf {
        self.packs.join(pack::file_name(pack))
    }

    pub(super) fn new_pack(&self) -> Result<NewPack> {
        durable::create_folder(&self.packs)?;
        let staged = BufWriter::with_capacity(1 << 18, durable::stage(&self.packs)?);
        PackWriter::new(staged, &self.packs)
    }

    /// Two syncs: the file's, then the folder's.
    pub(super) fn commit(&self, pack: NewPack) -> Result<Id> {
        let Finished { name, size, frames, out } = pack.finish()?;
        let (flushed, _) = out.into_parts();
        durable::commit(flushed, &self.path_of(name))?;
        durable::sync_folder(&self.packs)?;
        self.index.add(name, size, &frames)?;
        Ok(name)
    }

    /// Tries each copy in turn. A pack that has gone was replaced, so the index is asked again.
    fn first_copy<T>(&self, id: Id, mut read: impl FnMut(&Location) -> Result<T>) -> Result<T> {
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

    fn read(&self, id: Id, at: &Location) -> Result<Bytes> {
        let path = self.path_of(at.pack);
        let file = fs::metadata(&path).map_err(Error::io("read", &path))?;
        let packed = Packed::on_disk(path);
        if file.len() != at.pack_size {
            return Err(packed.damaged(id));
        }
        let bytes = if at.size == at.frame.unpacked {
            packed.unpack(at.frame)?
        } else {
            let key = (at.pack, file.modified().ok(), at.frame);
            let frame = self.frames.get(key, || packed.unpack(at.frame))?;
            let part = frame.get(at.skip as usize..at.skip.saturating_add(at.size) as usize);
            // A copy, or a small object that is kept would keep its whole frame in memory.
            Bytes::copy_from_slice(part.unwrap_or_default())
        };
        if Id::of(&bytes) == id { Ok(bytes) } else { Err(packed.damaged(id)) }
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
    fn get(&self, id: Id) -> Result<Bytes> {
        self.first_copy(id, |at| self.read(id, at))
    }

    fn contains(&self, id: Id) -> Result<bool> {
        Ok(!self.index.locate(id)?.is_empty())
    }
}
