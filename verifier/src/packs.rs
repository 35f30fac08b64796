//! Objects read straight from packs, with no index on disk.
//!
//! An audit reads nodes in the order of the log, and packs may hold them in any other. So each
//! frame is unpacked and hashed once, and its nodes and attestations are shelved for later.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use benchproof_signer::Attestation;
use benchproof_store::pack::{Frame, Pack};
use benchproof_store::{Error, Id, Result, Source, outline};
use bytes::Bytes;
use rayon::prelude::*;

use crate::shelf::{Shelf, Shelved};

/// How much of the latest frames is kept whole, for reading blobs.
const RECENT_BYTES: u64 = 64 << 20;
const NOT_SHELVED: u32 = u32::MAX;

type Unpacked = Arc<Vec<(Id, Bytes)>>;

pub(crate) struct NamedPack {
    pub(crate) name: Id,
    /// As failures name it.
    pub(crate) file: String,
    pub(crate) pack: Pack,
}

pub(crate) struct Packs {
    packs: Vec<NamedPack>,
    frames: Vec<FrameState>,
    /// Sorted.
    rows: Vec<Row>,
    /// Where the rows start for each value of an id's first two bytes.
    buckets: Vec<usize>,
    shelf: Shelf,
    recent: Mutex<VecDeque<(usize, Unpacked)>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    prefix: u64,
    frame: u32,
    position: u32,
}

struct FrameState {
    pack: usize,
    index: usize,
    /// The shelved objects, and where each of the frame's objects lies among them.
    shelved: OnceLock<(Shelved, Vec<u32>)>,
}

fn prefix(id: Id) -> u64 {
    u64::from_be_bytes(id.as_bytes().first_chunk().copied().unwrap_or_default())
}

fn scratch_failed(source: std::io::Error) -> Error {
    Error::Io { action: "use a temporary file in", path: std::env::temp_dir(), source }
}

impl Packs {
    pub(crate) fn new(packs: Vec<NamedPack>) -> Self {
        let count = packs.iter().map(|named| named.pack.objects().count()).sum();
        let (mut frames, mut rows) = (Vec::new(), Vec::with_capacity(count));
        for (pack, named) in packs.iter().enumerate() {
            for (index, content) in named.pack.frames().iter().enumerate() {
                let frame = frames.len() as u32;
                let row = |(position, (id, _)): (u32, &(Id, u64))| Row {
                    prefix: prefix(*id),
                    frame,
                    position,
                };
                rows.extend((0..).zip(&content.objects).map(row));
                frames.push(FrameState { pack, index, shelved: OnceLock::new() });
            }
        }
        rows.par_sort_unstable();
        let start = |bucket| rows.partition_point(|row| row.prefix >> 48 < bucket);
        let buckets = (0..=1 << 16).map(start).collect();
        Self { packs, frames, rows, buckets, shelf: Shelf::default(), recent: Mutex::default() }
    }

    pub(crate) fn all(&self) -> &[NamedPack] {
        &self.packs
    }

    /// Hashes the chosen packs and every object in them. Returns those that fail, and why.
    pub(crate) fn check(&self, chosen: impl Fn(Id) -> bool + Sync) -> Vec<(&NamedPack, Error)> {
        let check_pack = |(position, named): (usize, &NamedPack)| {
            let frames = self.frames.partition_point(|frame| frame.pack < position)..;
            let frames = frames.start..frames.start + named.pack.frames().len();
            named.pack.check_name(named.name)?;
            frames.into_par_iter().try_for_each(|frame| match self.frame(frame) {
                (pack, content) if content.span.is_large() => pack.check_frame(content),
                _ => self.shelved(frame).map(drop),
            })
        };
        let packs = self.packs.par_iter().enumerate().filter(|(_, named)| chosen(named.name));
        packs.filter_map(|pack| Some((pack.1, check_pack(pack).err()?))).collect()
    }

    /// Every place is below this.
    pub(crate) fn places(&self) -> usize {
        self.rows.len()
    }

    /// A number that only this object has, if it is here.
    pub(crate) fn place(&self, id: Id) -> Option<usize> {
        let prefix = prefix(id);
        let bucket = (prefix >> 48) as usize;
        let (start, end) = (self.buckets[bucket], self.buckets[bucket + 1]);
        let first = start + self.rows[start..end].partition_point(|row| row.prefix < prefix);
        let mut same_prefix = (first..end).take_while(|place| self.rows[*place].prefix == prefix);
        same_prefix.find(|place| self.object_at(*place).0 == id)
    }

    pub(crate) fn frame_of(&self, id: Id) -> Option<u32> {
        Some(self.rows[self.place(id)?].frame)
    }

    /// An object's id and size.
    pub(crate) fn object_at(&self, place: usize) -> (Id, u64) {
        let row = self.rows[place];
        self.frame(row.frame as usize).1.objects[row.position as usize]
    }

    fn frame(&self, frame: usize) -> (&Pack, &Frame) {
        let FrameState { pack, index, .. } = self.frames[frame];
        let pack = &self.packs[pack].pack;
        (pack, &pack.frames()[index])
    }

    pub(crate) fn read(&self, place: usize) -> Result<Bytes> {
        let Row { frame, position, .. } = self.rows[place];
        let (frame, position) = (frame as usize, position as usize);
        if !self.frame(frame).1.span.is_large() {
            let (shelved, offsets) = self.shelved(frame)?;
            if offsets[position] != NOT_SHELVED {
                let size = self.object_at(place).1 as usize;
                return shelved.read(offsets[position] as usize, size).map_err(scratch_failed);
            }
        }
        // A copy, or a small object that is kept would keep its whole frame in memory.
        Ok(Bytes::copy_from_slice(&self.unpacked(frame)?[position].1))
    }

    fn shelved(&self, frame: usize) -> Result<&(Shelved, Vec<u32>)> {
        let cell = &self.frames[frame].shelved;
        if let Some(shelved) = cell.get() {
            return Ok(shelved);
        }
        let (pack, content) = self.frame(frame);
        let (mut kept, mut offsets) = (Vec::new(), Vec::with_capacity(content.objects.len()));
        for (_, bytes) in pack.read_frame(content)? {
            if Attestation::resembles(&bytes)
                || (bytes.starts_with(b"{\"") && outline(&bytes).is_ok())
            {
                offsets.push(kept.len() as u32);
                kept.extend_from_slice(&bytes);
            } else {
                offsets.push(NOT_SHELVED);
            }
        }
        let shelved = self.shelf.put(kept).map_err(scratch_failed)?;
        Ok(cell.get_or_init(|| (shelved, offsets)))
    }

    fn unpacked(&self, frame: usize) -> Result<Unpacked> {
        let recent = || self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, objects)) = recent().iter().find(|(known, _)| *known == frame) {
            return Ok(objects.clone());
        }
        let (pack, content) = self.frame(frame);
        let objects = Arc::new(pack.read_frame(content)?);
        let mut recent = recent();
        recent.push_front((frame, objects.clone()));
        let mut bytes = 0;
        recent.retain(|(frame, _)| {
            bytes += self.frame(*frame).1.span.unpacked;
            bytes <= RECENT_BYTES
        });
        Ok(objects)
    }
}

impl Source for Packs {
    fn get(&self, id: Id) -> Result<Bytes> {
        self.read(self.place(id).ok_or(Error::Missing { id })?)
    }

    fn contains(&self, id: Id) -> Result<bool> {
        Ok(self.place(id).is_some())
    }
}
