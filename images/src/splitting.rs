//! Takes a layer's tar apart, so that each file's content is stored once.
//!
//! A plan lists the tar's parts. Each has a byte for its kind and four for its length. Then come
//! either the part's own bytes, for headers and small files, or the id of an object.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use benchproof_objects::Id;
use benchproof_objects::pack::{Effort, file_name};
use benchproof_store::pack;
use bytes::Bytes;
use flate2::bufread::MultiGzDecoder;
use sha2::{Digest as _, Sha256};

use crate::joining::unreadable;
use crate::members::{MAX_LAYER_BYTES, Members, past_the_limit};
use crate::shelf::LayerFile;
use crate::{Config, Digest, Result, Shelf};

pub(crate) const INLINE: u8 = 0;
pub(crate) const OBJECT: u8 = 1;
const PART_BYTES: u64 = 1 << 20;
/// An object costs more than this in ids.
const SMALLEST_OBJECT: usize = 256;
/// Between two files' contents.
const MAX_HEADER_BYTES: usize = 4 << 20;
/// Before compression.
const PACK_BYTES: usize = 64 << 20;

/// Adds to a shelf. What it has added stays if it fails, so a second try goes on from there.
pub struct ShelfWriter {
    pub(crate) shelf: Shelf,
    effort: Effort,
    /// Each object's pack. `None` until that is written.
    pub(crate) holders: HashMap<Id, Option<Id>>,
    pending: Vec<(Id, Bytes)>,
    pending_bytes: usize,
    _hold: Option<File>,
}

impl Shelf {
    /// With `for_keeping`, it compresses slowly and well.
    pub fn writer(&self, for_keeping: bool) -> Result<ShelfWriter> {
        let mut writer = ShelfWriter::new(self, for_keeping, self.hold()?);
        for (name, pack) in self.packs()? {
            writer.holders.extend(pack.objects().map(|(id, _)| (id, Some(name))));
        }
        Ok(writer)
    }
}

/// Keeps what passes through it.
struct Tee<'a> {
    from: &'a mut dyn Read,
    seen: &'a RefCell<Vec<u8>>,
}

impl Read for Tee<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (length, mut seen) = (self.from.read(buffer)?, self.seen.borrow_mut());
        seen.extend_from_slice(&buffer[..length]);
        match seen.len() > MAX_HEADER_BYTES {
            true => Err(io::Error::other("a header is past the limit of 4 MiB")),
            false => Ok(length),
        }
    }
}

#[derive(Default)]
struct Split {
    hash: Sha256,
    size: u64,
    unwritten_plan: Vec<u8>,
    plan: Vec<Id>,
    objects: BTreeSet<Id>,
}

impl ShelfWriter {
    pub(crate) fn new(shelf: &Shelf, for_keeping: bool, _hold: Option<File>) -> Self {
        let effort = if for_keeping { Effort::Small } else { Effort::Fast };
        let (holders, pending, pending_bytes) = Default::default();
        Self { shelf: shelf.clone(), effort, holders, pending, pending_bytes, _hold }
    }

    pub fn shelf(&self) -> &Shelf {
        &self.shelf
    }

    /// Its layers must be here.
    pub fn add_config(&mut self, config: &Config) -> Result<()> {
        self.shelf.put_config(config)
    }

    /// Checks each layer that is new here against its digest.
    pub fn add_image(&mut self, from: &Shelf, config: &Config) -> Result<()> {
        for layer in &config.layers {
            if !self.shelf.has_layer(*layer) {
                self.add_layer(from.tar(*layer)?)?;
            }
        }
        self.add_config(config)
    }

    /// Takes a tar, which may be compressed with gzip or zstd. Gives the digest of the tar itself.
    pub fn add_layer(&mut self, layer: impl Read) -> Result<Digest> {
        let (mut from, seen) = (decompressed(layer).map_err(unreadable)?, RefCell::default());
        let mut archive = tar::Archive::new(Tee { from: &mut from, seen: &seen });
        let (mut split, mut members) = (Split::default(), Members::default());
        let read_part = |from: &mut dyn Read| {
            io::copy(&mut from.take(PART_BYTES), &mut io::sink()).map_err(unreadable)
        };
        for entry in archive.entries().map_err(unreadable)? {
            let mut entry = entry.map_err(unreadable)?;
            members.read(&mut entry)?;
            self.add_part(&mut split, seen.take(), INLINE)?;
            while read_part(&mut entry)? > 0 {
                self.add_part(&mut split, seen.take(), OBJECT)?;
            }
        }
        let mut rest = archive.into_inner();
        while read_part(&mut rest)? > 0 || !seen.borrow().is_empty() {
            self.add_part(&mut split, seen.take(), OBJECT)?;
        }
        self.end_plan(&mut split)?;
        self.flush()?;
        let Split { hash, size, plan, objects, .. } = split;
        let digest = Digest(hash.finalize().into());
        self.shelf.put_layer(digest, &LayerFile { size, plan, packs: self.packs_of(&objects) })?;
        Ok(digest)
    }

    pub(crate) fn packs_of(&self, objects: &BTreeSet<Id>) -> Vec<Id> {
        let packs = objects.iter().filter_map(|id| *self.holders.get(id)?);
        Vec::from_iter(BTreeSet::from_iter(packs))
    }

    fn add_part(&mut self, split: &mut Split, bytes: Vec<u8>, kind: u8) -> Result<()> {
        split.hash.update(&bytes);
        split.size += bytes.len() as u64;
        if split.size > MAX_LAYER_BYTES {
            return Err(past_the_limit());
        }
        if bytes.is_empty() {
            return Ok(());
        }
        let kind = if bytes.len() < SMALLEST_OBJECT { INLINE } else { kind };
        split.unwritten_plan.push(kind);
        split.unwritten_plan.extend((bytes.len() as u32).to_le_bytes());
        if kind == INLINE {
            split.unwritten_plan.extend_from_slice(&bytes);
        } else {
            let id = self.add_object(Id::of(&bytes), bytes.into())?;
            split.unwritten_plan.extend(id.as_bytes());
            split.objects.insert(id);
        }
        if split.unwritten_plan.len() as u64 >= 2 * PART_BYTES {
            self.end_plan(split)
        } else {
            Ok(())
        }
    }

    fn end_plan(&mut self, split: &mut Split) -> Result<()> {
        let plan = std::mem::take(&mut split.unwritten_plan);
        let id = self.add_object(Id::of(&plan), plan.into())?;
        split.plan.push(id);
        split.objects.insert(id);
        Ok(())
    }

    pub(crate) fn add_object(&mut self, id: Id, bytes: Bytes) -> Result<Id> {
        if let Entry::Vacant(holder) = self.holders.entry(id) {
            holder.insert(None);
            self.pending_bytes += bytes.len();
            self.pending.push((id, bytes));
        }
        (self.pending_bytes >= PACK_BYTES).then(|| self.flush()).transpose()?;
        Ok(id)
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        if !self.pending.is_empty() {
            let (name, bytes) = pack::encode(&self.pending, self.effort)?;
            self.shelf.write(&file_name(name), &bytes)?;
            self.holders.extend(self.pending.drain(..).map(|(id, _)| (id, Some(name))));
            self.pending_bytes = 0;
        }
        Ok(())
    }
}

/// OCI allows three encodings, and archives do not say which a layer has.
pub(crate) fn decompressed<'a>(from: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut from = BufReader::with_capacity(256 << 10, from);
    Ok(match from.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(from)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::with_buffer(from)?),
        _ => Box::new(from),
    })
}
