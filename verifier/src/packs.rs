//! Objects read straight from packs, with no index on disk.
//!
//! An audit reads nodes in the order of the log, and packs may hold them in any other. So each
//! frame is unpacked and hashed once, and its nodes and attestations are put aside for later, as
//! the packs' tables are. The nodes' links are marked at the same time.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use benchproof_objects::pack::table::{OBJECT_ROW_BYTES, decode_objects, encode_objects};
use benchproof_objects::pack::{Effort, Frame, Pack, Span};
use benchproof_objects::{Error, Id, Result, Source, outline};
use benchproof_signer::Attestation;
use bytes::Bytes;
use rayon::prelude::*;

use crate::marks::Marks;
use crate::places::{Keys, Places};
use crate::spill::{Spill, Spilled};

/// How much of the latest frames is kept whole, for reading blobs.
const RECENT_BYTES: u64 = 64 << 20;

type Unpacked = Arc<Vec<(Id, Bytes)>>;

pub(crate) struct NamedPack {
    pub(crate) name: Id,
    /// As failures name it.
    pub(crate) file: String,
    pack: Pack,
    frames: Vec<FrameState>,
}

struct FrameState {
    span: Span,
    objects: usize,
    table: Spilled,
    kept: OnceLock<Kept>,
}

/// A frame's nodes and attestations.
struct Kept {
    spilled: Spilled,
    /// Where each object starts among them, then the end. Other objects take no room.
    bounds: Vec<u32>,
}

impl NamedPack {
    pub(crate) fn new(name: Id, file: String, mut pack: Pack, spill: &Spill) -> Result<Self> {
        let put_aside = |Frame { span, objects, .. }| {
            let table = spill.put(encode_objects(&objects))?;
            Ok(FrameState { span, objects: objects.len(), table, kept: OnceLock::new() })
        };
        let frames = pack.take_frames().into_iter().map(put_aside).collect::<Result<_>>()?;
        Ok(Self { name, file, pack, frames })
    }

    /// The number of objects and the bytes of each frame.
    pub(crate) fn sizes(&self) -> impl Iterator<Item = (u64, u64)> {
        self.frames.iter().map(|frame| (frame.objects as u64, frame.span.unpacked))
    }
}

impl FrameState {
    fn content(&self) -> Result<Frame> {
        let table = self.table.read(0, self.objects * OBJECT_ROW_BYTES as usize)?;
        let objects = decode_objects(&table).collect();
        Ok(Frame { span: self.span, effort: Effort::Small, objects })
    }
}

pub(crate) struct Packs {
    packs: Vec<NamedPack>,
    /// For each frame: the place of its first object, its pack, and its position in that.
    frames: Vec<(usize, usize, usize)>,
    pub(crate) places: Places,
    pub(crate) marks: Marks,
    spill: Spill,
    recent: Mutex<VecDeque<(usize, Unpacked)>>,
}

impl Packs {
    pub(crate) fn new(packs: Vec<NamedPack>, spill: Spill) -> Result<Self> {
        let (mut frames, mut rows, keys) = (Vec::new(), Vec::new(), Keys::default());
        for (pack, named) in packs.iter().enumerate() {
            for (position, frame) in named.frames.iter().enumerate() {
                frames.push((rows.len(), pack, position));
                let ids = frame.content()?.objects.into_iter().zip(rows.len()..);
                rows.extend(ids.map(|((id, _), place)| keys.row(id, place)));
            }
        }
        if u32::try_from(rows.len()).is_err() {
            let (what, limit) = ("what is audited".to_owned(), u32::MAX.into());
            return Err(Error::PastLimit { what, limit, unit: "objects" });
        }
        let (marks, places) = (Marks::new(rows.len()), Places::new(keys, rows));
        Ok(Self { packs, frames, places, marks, spill, recent: Mutex::default() })
    }

    pub(crate) fn all(&self) -> &[NamedPack] {
        &self.packs
    }

    /// Hashes the chosen packs and every object in them. Returns those that fail, and why.
    pub(crate) fn check(&self, chosen: impl Fn(Id) -> bool + Sync) -> Vec<(&NamedPack, Error)> {
        let check_pack = |(position, named): (usize, &NamedPack)| {
            let first = self.frames.partition_point(|(_, pack, _)| *pack < position);
            named.pack.check_name(named.name)?;
            let frames = named.frames.par_iter().enumerate();
            frames.try_for_each(|(at, frame)| match frame.span.is_large() {
                true => named.pack.check_frame(&frame.content()?),
                false => self.kept(first + at).map(drop),
            })
        };
        let packs = self.packs.par_iter().enumerate().filter(|(_, named)| chosen(named.name));
        packs.filter_map(|pack| Some((pack.1, check_pack(pack).err()?))).collect()
    }

    pub(crate) fn frame_of(&self, id: Id) -> Option<u32> {
        Some(self.at(self.places.of(id)?).0 as u32)
    }

    pub(crate) fn id_at(&self, place: usize) -> Result<Id> {
        let (frame, position) = self.at(place);
        Ok(self.frame(frame).1.content()?.objects[position].0)
    }

    /// The frame, and the position within it.
    fn at(&self, place: usize) -> (usize, usize) {
        let frame = self.frames.partition_point(|(first, ..)| *first <= place) - 1;
        (frame, place - self.frames[frame].0)
    }

    fn frame(&self, frame: usize) -> (&Pack, &FrameState) {
        let (_, pack, position) = self.frames[frame];
        (&self.packs[pack].pack, &self.packs[pack].frames[position])
    }

    fn read(&self, place: usize) -> Result<Bytes> {
        let (frame, position) = self.at(place);
        // Nothing is kept of a large frame.
        if !self.frame(frame).1.span.is_large() {
            let Kept { spilled, bounds } = self.kept(frame)?;
            let (start, end) = (bounds[position] as usize, bounds[position + 1] as usize);
            if start < end {
                return spilled.read(start, end - start);
            }
        }
        // A copy, or a small object that is kept would keep its whole frame in memory.
        Ok(Bytes::copy_from_slice(&self.unpacked(frame)?[position].1))
    }

    fn kept(&self, frame: usize) -> Result<&Kept> {
        let (pack, state) = self.frame(frame);
        if let Some(kept) = state.kept.get() {
            return Ok(kept);
        }
        let (mut spilled, mut bounds) = (Vec::new(), Vec::with_capacity(state.objects + 1));
        let places = self.frames[frame].0..;
        for (place, (_, bytes)) in places.zip(pack.read_frame(&state.content()?)?) {
            bounds.push(spilled.len() as u32);
            if Attestation::resembles(&bytes) {
                spilled.extend_from_slice(&bytes);
            } else if let Some(Ok(node)) = bytes.starts_with(b"{\"").then(|| outline(&bytes)) {
                self.marks.note_node(place, &node.links, &self.places);
                spilled.extend_from_slice(&bytes);
            }
        }
        bounds.push(spilled.len() as u32);
        let spilled = self.spill.put(spilled)?;
        Ok(state.kept.get_or_init(|| Kept { spilled, bounds }))
    }

    fn unpacked(&self, frame: usize) -> Result<Unpacked> {
        let recent = || self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, objects)) = recent().iter().find(|(known, _)| *known == frame) {
            return Ok(objects.clone());
        }
        let (pack, state) = self.frame(frame);
        let objects = Arc::new(pack.read_frame(&state.content()?)?);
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
        self.read(self.places.of(id).ok_or(Error::Missing { id })?)
    }

    fn contains(&self, id: Id) -> Result<bool> {
        Ok(self.places.of(id).is_some())
    }
}
