//! Objects read straight from packs, with no index on disk.
//!
//! An audit reads nodes in the order of the log, and packs may hold them in any other. So each
//! frame is unpacked and hashed once, and its nodes and attestations are kept for later.
//! The nodes' links are looked up at the same time, so that following them reads nothing again.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use benchproof_objects::pack::{Frame, Pack};
use benchproof_objects::{AnyLink, Error, Id, Result, Source, outline};
use benchproof_signer::Attestation;
use bytes::Bytes;
use rayon::prelude::*;

use crate::places::Places;
use crate::spill::{Spill, Spilled, scratch_failed};

/// How much of the latest frames is kept whole, for reading blobs.
const RECENT_BYTES: u64 = 64 << 20;
const NOT_KEPT: u32 = u32::MAX;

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
    places: Places,
    spill: Spill,
    recent: Mutex<VecDeque<(usize, Unpacked)>>,
}

struct FrameState {
    pack: usize,
    index: usize,
    kept: OnceLock<Kept>,
}

/// What is kept of a frame.
struct Kept {
    spilled: Spilled,
    /// For each object: where it lies among the kept ones, and where its links start.
    starts: Vec<[u32; 2]>,
    /// For each node whose links all lead somewhere: their number, then each as twice its place,
    /// plus one if it is to a node.
    links: Vec<u32>,
}

/// Where a link leads.
#[derive(Clone, Copy)]
pub(crate) enum Lead {
    Node(usize),
    Blob(usize),
    Absent(AnyLink),
}

impl Lead {
    fn shrink(self) -> Option<u32> {
        match self {
            Self::Node(place) => (2 * place + 1).try_into().ok(),
            Self::Blob(place) => (2 * place).try_into().ok(),
            Self::Absent(_) => None,
        }
    }

    fn expand(link: &u32) -> Self {
        let place = *link as usize / 2;
        if link % 2 == 1 { Self::Node(place) } else { Self::Blob(place) }
    }
}

impl Packs {
    pub(crate) fn new(packs: Vec<NamedPack>) -> Self {
        let mut frames = Vec::new();
        for (pack, named) in packs.iter().enumerate() {
            let state = |index| FrameState { pack, index, kept: OnceLock::new() };
            frames.extend((0..named.pack.frames().len()).map(state));
        }
        let places = Places::new(packs.iter().flat_map(|named| named.pack.frames()));
        Self { packs, frames, places, spill: Spill::default(), recent: Mutex::default() }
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
                _ => self.kept(frame).map(drop),
            })
        };
        let packs = self.packs.par_iter().enumerate().filter(|(_, named)| chosen(named.name));
        packs.filter_map(|pack| Some((pack.1, check_pack(pack).err()?))).collect()
    }

    /// Every place is below this.
    pub(crate) fn places(&self) -> usize {
        self.places.count()
    }

    pub(crate) fn place(&self, id: Id) -> Option<usize> {
        self.places.candidates(id).find(|place| self.object_at(*place).0 == id)
    }

    pub(crate) fn frame_of(&self, id: Id) -> Option<u32> {
        Some(self.places.at(self.place(id)?).0 as u32)
    }

    /// An object's id and size.
    pub(crate) fn object_at(&self, place: usize) -> (Id, u64) {
        let (frame, position) = self.places.at(place);
        self.frame(frame).1.objects[position]
    }

    fn frame(&self, frame: usize) -> (&Pack, &Frame) {
        let FrameState { pack, index, .. } = self.frames[frame];
        let pack = &self.packs[pack].pack;
        (pack, &pack.frames()[index])
    }

    fn read(&self, place: usize) -> Result<Bytes> {
        if let Some((kept, [offset, _])) = self.kept_of(place)?
            && offset != NOT_KEPT
        {
            let size = self.object_at(place).1 as usize;
            return kept.spilled.read(offset as usize, size).map_err(scratch_failed);
        }
        let (frame, position) = self.places.at(place);
        // A copy, or a small object that is kept would keep its whole frame in memory.
        Ok(Bytes::copy_from_slice(&self.unpacked(frame)?[position].1))
    }

    /// Where the links of a node lead, but for the withheld ones. It must be canonical.
    pub(crate) fn leads(&self, place: usize) -> Result<Vec<Lead>> {
        if let Some((kept, [_, start])) = self.kept_of(place)?
            && start != NOT_KEPT
        {
            let (count, links) = (kept.links[start as usize], &kept.links[start as usize + 1..]);
            return Ok(links[..count as usize].iter().map(Lead::expand).collect());
        }
        let (id, bytes) = (self.object_at(place).0, self.read(place)?);
        let node = outline(&bytes).map_err(|source| Error::BadNode { id, source })?;
        Ok(node.links.into_iter().filter_map(|link| self.lead(link)).collect())
    }

    fn lead(&self, link: AnyLink) -> Option<Lead> {
        let found = match link {
            AnyLink::Withheld(_) => return None,
            AnyLink::Node(id) => self.place(id).map(Lead::Node),
            AnyLink::Blob(id) => self.place(id).map(Lead::Blob),
        };
        Some(found.unwrap_or(Lead::Absent(link)))
    }

    /// Nothing is kept of a large frame.
    fn kept_of(&self, place: usize) -> Result<Option<(&Kept, [u32; 2])>> {
        let (frame, position) = self.places.at(place);
        let kept = (!self.frame(frame).1.span.is_large()).then(|| self.kept(frame)).transpose()?;
        Ok(kept.map(|kept| (kept, kept.starts[position])))
    }

    fn kept(&self, frame: usize) -> Result<&Kept> {
        let cell = &self.frames[frame].kept;
        if let Some(kept) = cell.get() {
            return Ok(kept);
        }
        let (pack, content) = self.frame(frame);
        let (mut spilled, mut links) = (Vec::new(), Vec::new());
        let mut keep = |(_, bytes): (Id, Bytes)| {
            let is_envelope = Attestation::resembles(&bytes);
            let may_be_node = !is_envelope && bytes.starts_with(b"{\"");
            let node = may_be_node.then(|| outline(&bytes).ok()).flatten();
            let mut starts = [NOT_KEPT; 2];
            if is_envelope || node.is_some() {
                starts[0] = spilled.len() as u32;
                spilled.extend_from_slice(&bytes);
            }
            let found: Option<Vec<u32>> = node.and_then(|node| {
                node.links
                    .into_iter()
                    .filter_map(|link| self.lead(link))
                    .map(Lead::shrink)
                    .collect()
            });
            if let Some(found) = found {
                starts[1] = links.len() as u32;
                links.push(found.len() as u32);
                links.extend(found);
            }
            starts
        };
        let mut starts: Vec<_> = pack.read_frame(content)?.into_iter().map(&mut keep).collect();
        starts.shrink_to_fit();
        links.shrink_to_fit();
        let spilled = self.spill.put(spilled).map_err(scratch_failed)?;
        Ok(cell.get_or_init(|| Kept { spilled, starts, links }))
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
