//! The part of a tree that is never read into memory whole: layers, and recorded downloads.
//!
//! A stream is a folder of chunks, each named by its offset. They are cut where their content
//! says, so two streams that differ in one place share all their other chunks.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read, Write};

use benchproof_objects::{
    BULK_FOLDER, BlobLink, Entry, Error, Files, FilesLimit, Held, Id, Link, Objects, Result,
    Source, Tree, TreeItem, flatten,
};
use benchproof_store::Spool;
use bytes::{Buf, Bytes};
use fastcdc::v2020::FastCDC;

use crate::scrub::Scrubber;

const SMALLEST_CHUNK: usize = 128 << 10;
const USUAL_CHUNK: usize = 512 << 10;
const LARGEST_CHUNK: usize = 2 << 20;
/// More than any spelling of a credential, which must be whole in the buffer to be masked.
const OVERLAP: usize = 64 << 10;

/// All that a held tree holds.
#[derive(Clone, Default)]
pub struct Contents<'a> {
    pub files: Files,
    pub bulk: Bulk<'a>,
}

impl<'a> Contents<'a> {
    pub fn read(tree: Held, public: &'a dyn Source, private: &'a dyn Source) -> Result<Self> {
        Ok(Self { files: tree.files(&public, &private)?, bulk: Bulk::of(tree, public, private)? })
    }
}

impl From<Files> for Contents<'_> {
    fn from(files: Files) -> Self {
        Self { files, bulk: Bulk::default() }
    }
}

#[derive(Clone, Default)]
pub struct Bulk<'a> {
    /// By their paths within the bulk folder.
    names: BTreeMap<String, Id>,
    own: Objects,
    spool: Spool,
    stored: Option<&'a dyn Source>,
    /// How many credentials were masked as it was written.
    pub masked: u64,
}

impl<'a> Bulk<'a> {
    /// Reads only nodes.
    pub fn of(tree: Held, public: &'a dyn Source, private: &'a dyn Source) -> Result<Self> {
        let (source, mut names) = (tree.source(public, private)?, BTreeMap::new());
        for entry in Source::node(&source, tree.tree(&source)?)?.entries() {
            let (BULK_FOLDER, TreeItem::Folder(bulk)) = (entry.name.as_str(), &entry.item) else {
                continue;
            };
            for (path, item) in flatten(&source, *bulk, FilesLimit::default())? {
                if let TreeItem::File(blob) = item {
                    names.insert(path.to_string(), blob.id());
                }
            }
        }
        Ok(Self { names, stored: Some(source), ..Self::default() })
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub fn ids(&self) -> BTreeSet<Id> {
        self.names.values().copied().collect()
    }

    /// Repeats included.
    pub fn bytes(&self) -> Result<u64> {
        self.names.values().map(|id| self.size(*id)).sum()
    }

    pub fn add(&mut self, name: String, bytes: Bytes) -> Result<()> {
        self.names.insert(name, self.spool.keep(&mut self.own, bytes)?);
        Ok(())
    }

    pub fn file(&self, name: &str) -> Result<Option<Bytes>> {
        self.names.get(name).map(|id| self.get(*id)).transpose()
    }

    fn below(&self, folder: &str) -> impl Iterator<Item = (&str, Id)> + use<'_> {
        let prefix = format!("{folder}/");
        let from = self.names.range(prefix.clone()..);
        from.map_while(move |(name, id)| Some((name.strip_prefix(&prefix)?, *id)))
    }

    /// The names directly in `folder`, sorted.
    pub fn list(&self, folder: &str) -> BTreeSet<&str> {
        self.below(folder).filter_map(|(name, _)| name.split('/').next()).collect()
    }

    /// All that is in `folder`.
    pub fn part(&self, folder: &str) -> Self {
        let names: BTreeMap<_, _> =
            self.below(folder).map(|(name, id)| (format!("{folder}/{name}"), id)).collect();
        let mut own = Objects::new();
        // What is not its own stays with the store.
        names.values().for_each(|id| drop(own.share(&self.own, [*id])));
        Self { names, own, spool: self.spool.clone(), stored: self.stored, masked: 0 }
    }

    /// Takes over what `other` has, in place of anything here under the same names.
    pub fn extend(&mut self, other: Bulk<'static>) {
        self.names.extend(other.names);
        self.own.merge(other.own);
        self.masked += other.masked;
    }

    /// A copy that needs no store.
    pub fn to_owned(&self) -> Result<Bulk<'static>> {
        let Self { names, mut own, mut spool, masked, .. } = self.clone();
        let lacking = self.ids().into_iter().filter(|id| !matches!(own.contains(*id), Ok(true)));
        let lacking = Vec::from_iter(lacking);
        spool.copy(&mut own, self, lacking)?;
        Ok(Bulk { names, own, spool, stored: None, masked })
    }

    /// Stores one tree of `files` and this.
    pub fn put_with(&self, files: &Files, objects: &mut Objects) -> Result<Link<Tree>> {
        let mut all = files.clone();
        for name in self.names.keys() {
            all.add_file(&format!("{BULK_FOLDER}/{name}"), Bytes::new())?;
        }
        objects.share(&self.to_owned()?.own, self.ids())?;
        let mut item = |path: &str, entry: &Entry| {
            let name = path.strip_prefix(BULK_FOLDER).and_then(|rest| rest.strip_prefix('/'));
            match (name.and_then(|name| self.names.get(name)), entry) {
                (Some(id), _) => Some(TreeItem::File(BlobLink::new(*id))),
                (_, Entry::File { bytes, executable }) => {
                    Some(TreeItem::file(objects.put_blob(bytes.clone()), *executable))
                }
                (_, Entry::Symlink { target }) => Some(TreeItem::Symlink(target.clone())),
                (_, Entry::Folder) => None,
            }
        };
        let items = all.iter().map(|(path, entry)| (path, item(path.as_str(), entry))).collect();
        objects.put_trees(items)
    }

    /// The length of the stream in `folder`. It fails unless the chunks fit together.
    pub fn stream_length(&self, folder: &str) -> Result<u64> {
        self.below(folder).try_fold(0, |offset, (name, id)| {
            let size = self.size(id)?;
            match name == chunk_name(offset) && size <= LARGEST_CHUNK as u64 {
                true => Ok(offset + size),
                false => Err(Error::BadPath {
                    path: format!("{BULK_FOLDER}/{folder}/{name:.40}"),
                    reason: "it is not the next chunk, of at most 2 MiB",
                }),
            }
        })
    }

    /// Reads the stream in `folder`, from the offset `start`.
    pub fn stream(&self, folder: &str, start: u64) -> impl Read + use<'_, 'a> {
        let offset = |name: &str| name.parse::<u64>().unwrap_or(u64::MAX);
        let mut chunks = Vec::from_iter(self.below(folder).map(|(name, id)| (offset(name), id)));
        chunks.drain(..chunks.partition_point(|(offset, _)| *offset <= start).saturating_sub(1));
        let skip = chunks.first().map_or(0, |(offset, _)| start.saturating_sub(*offset));
        StreamReader { bulk: self, chunks: chunks.into_iter(), skip, unread: Bytes::new() }
    }
}

impl Source for Bulk<'_> {
    fn get(&self, id: Id) -> Result<Bytes> {
        match self.stored {
            Some(stored) if !self.own.contains(id)? => stored.get(id),
            _ => self.own.get(id),
        }
    }

    fn contains(&self, id: Id) -> Result<bool> {
        Ok(self.own.contains(id)? || self.stored.map_or(Ok(false), |it| it.contains(id))?)
    }

    fn size(&self, id: Id) -> Result<u64> {
        match self.stored {
            Some(stored) if !self.own.contains(id)? => stored.size(id),
            _ => self.own.size(id),
        }
    }
}

fn chunk_name(offset: u64) -> String {
    format!("{offset:012}")
}

struct StreamReader<'b, 'a> {
    bulk: &'b Bulk<'a>,
    chunks: std::vec::IntoIter<(u64, Id)>,
    skip: u64,
    unread: Bytes,
}

impl Read for StreamReader<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty()
            && let Some((_, id)) = self.chunks.next()
        {
            self.unread = self.bulk.get(id).map_err(io::Error::other)?;
            let skip = std::mem::take(&mut self.skip).min(self.unread.len() as u64);
            self.unread.advance(skip as usize);
        }
        (&mut self.unread).reader().read(buffer)
    }
}

/// Writes one stream, with the run's credentials masked.
pub struct StreamWriter<'w> {
    bulk: &'w mut Bulk<'static>,
    folder: String,
    scrubber: &'w Scrubber,
    buffer: Vec<u8>,
    offset: u64,
}

impl<'w> StreamWriter<'w> {
    pub fn new(bulk: &'w mut Bulk<'static>, folder: String, scrubber: &'w Scrubber) -> Self {
        Self { bulk, folder, scrubber, buffer: Vec::new(), offset: 0 }
    }

    pub fn finish(mut self) -> Result<&'w mut Bulk<'static>> {
        self.cut(0)?;
        Ok(self.bulk)
    }

    /// Cuts chunks until no more than `left` bytes are in the buffer.
    fn cut(&mut self, left: usize) -> Result<()> {
        self.bulk.masked += self.scrubber.mask(&mut self.buffer);
        let cutter = FastCDC::new(&self.buffer, SMALLEST_CHUNK, USUAL_CHUNK, LARGEST_CHUNK);
        let mut start = 0;
        while self.buffer.len() - start > left {
            let (_, end) = cutter.cut(start, self.buffer.len() - start);
            let name = format!("{}/{}", self.folder, chunk_name(self.offset));
            self.bulk.add(name, Bytes::copy_from_slice(&self.buffer[start..end]))?;
            (self.offset, start) = (self.offset + (end - start) as u64, end);
        }
        self.buffer.drain(..start);
        Ok(())
    }
}

impl Write for StreamWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.buffer.extend_from_slice(bytes);
        if self.buffer.len() >= 4 * LARGEST_CHUNK {
            self.cut(LARGEST_CHUNK + OVERLAP).map_err(io::Error::other)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
