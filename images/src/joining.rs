//! Puts a layer's tar together again, byte for byte.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use benchproof_objects::Id;
use benchproof_objects::pack::{MAX_SHARED_FRAME_BYTES, Pack, file_name};
use benchproof_store::pack;
use bytes::{Buf, Bytes};
use sha2::{Digest as _, Sha256};

use crate::members::{MAX_LAYER_BYTES, Members, invalid, past_the_limit};
use crate::shelf::LayerFile;
use crate::splitting::{INLINE, OBJECT};
use crate::{Digest, Error, Member, Result, Shelf};

const KEPT_FRAMES_BYTES: u64 = 64 << 20;

/// A pack's position in a list, and a frame's in that pack.
type Place = (usize, usize);

/// Reads fail at the end unless the tar has its digest. After a seek, they cannot tell.
pub(crate) struct Tar {
    digest: Digest,
    pub(crate) size: u64,
    position: u64,
    hash: Option<Sha256>,
    packs: Vec<Pack>,
    places: HashMap<Id, Place>,
    /// The one that was used last comes first.
    kept: VecDeque<(Place, HashMap<Id, Bytes>)>,
    plans: std::vec::IntoIter<Id>,
    plan: Bytes,
    unread: Bytes,
    _hold: Option<File>,
}

enum Part {
    Inline(Bytes),
    Object(Id, u64),
}

impl Shelf {
    pub(crate) fn tar(&self, digest: Digest) -> Result<Tar> {
        let hold = self.hold()?;
        self.tar_of(digest, self.layer(digest)?, hold)
    }

    pub(crate) fn tar_of(
        &self,
        digest: Digest,
        layer: LayerFile,
        _hold: Option<File>,
    ) -> Result<Tar> {
        let LayerFile { size, plan, packs } = layer;
        if size > MAX_LAYER_BYTES {
            return Err(past_the_limit());
        }
        let packs = packs.iter().map(|name| pack::open(self.folder.join(file_name(*name))));
        let (packs, mut places) = (packs.collect::<Result<Vec<_>, _>>()?, HashMap::new());
        for (index, pack) in packs.iter().enumerate() {
            let frames = pack.frames().iter().enumerate();
            for (at, frame) in frames.filter(|(_, it)| it.span.unpacked <= MAX_SHARED_FRAME_BYTES) {
                places.extend(frame.objects.iter().map(|(id, _)| (*id, (index, at))));
            }
        }
        let (position, hash, plans) = (0, Some(Sha256::new()), plan.into_iter());
        let (kept, plan, unread) = Default::default();
        Ok(Tar { digest, size, position, hash, packs, places, kept, plans, plan, unread, _hold })
    }

    /// Hands over each member with its content, and then checks the layer against its digest.
    pub fn unpack(
        &self,
        layer: Digest,
        mut take: impl FnMut(Member, &mut dyn Read) -> io::Result<()>,
    ) -> Result<()> {
        let mut archive = tar::Archive::new(self.tar(layer)?);
        each_member(archive.entries(), &mut take)?;
        io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop).map_err(unreadable)
    }

    /// Likewise, but it unpacks only the content that is read, and so checks no digest.
    pub(crate) fn skim(
        &self,
        layer: Digest,
        mut take: impl FnMut(Member, &mut dyn Read) -> io::Result<()>,
    ) -> Result<()> {
        each_member(tar::Archive::new(self.tar(layer)?).entries_with_seek(), &mut take)
    }
}

pub(crate) fn unreadable(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(invalid)
}

fn each_member(
    entries: io::Result<tar::Entries<'_, Tar>>,
    take: &mut dyn FnMut(Member, &mut dyn Read) -> io::Result<()>,
) -> Result<()> {
    let mut members = Members::default();
    for entry in entries.map_err(unreadable)? {
        let mut entry = entry.map_err(unreadable)?;
        if let Some(member) = members.read(&mut entry)? {
            take(member, &mut entry).map_err(Error::during("unpack a layer"))?;
        }
    }
    Ok(())
}

impl Tar {
    fn object(&mut self, id: Id) -> Result<Bytes> {
        let missing = || benchproof_objects::Error::Missing { id };
        let place = *self.places.get(&id).ok_or_else(missing)?;
        let frame_at = |(pack, at): Place| &self.packs[pack].frames()[at];
        let known =
            self.kept.iter().position(|it| it.0 == place).and_then(|at| self.kept.remove(at));
        let frame = match known {
            Some(frame) => frame,
            None => {
                let mut room = KEPT_FRAMES_BYTES;
                self.kept.retain(|(place, _)| {
                    room = room.saturating_sub(frame_at(*place).span.unpacked);
                    room > 0
                });
                (place, self.packs[place.0].read_frame(frame_at(place))?.into_iter().collect())
            }
        };
        let bytes = frame.1.get(&id).cloned().ok_or_else(missing)?;
        self.kept.push_front(frame);
        Ok(bytes)
    }

    fn next_part(&mut self) -> Result<Option<Part>> {
        while self.plan.is_empty() {
            let Some(id) = self.plans.next() else { return Ok(None) };
            self.plan = self.object(id)?;
        }
        let (plan, cut) = (&mut self.plan, || invalid("its plan is cut short"));
        let (kind, length) = (plan.get_u8(), plan.try_get_u32_le().map_err(|_| cut())?);
        match kind {
            // An empty part would let a plan go on for ever and give nothing.
            _ if length == 0 => Err(invalid("its plan has an empty part")),
            INLINE if plan.len() >= length as usize => {
                Ok(Some(Part::Inline(plan.split_to(length as usize))))
            }
            OBJECT => {
                let mut id = [0; 32];
                plan.try_copy_to_slice(&mut id).map_err(|_| cut())?;
                Ok(Some(Part::Object(Id::from_bytes(id), length.into())))
            }
            _ => Err(cut()),
        }
    }

    /// Passes over `skip` bytes, and has the next ones ready.
    fn advance(&mut self, mut skip: u64) -> Result<()> {
        while skip >= self.unread.len() as u64 {
            skip -= std::mem::take(&mut self.unread).len() as u64;
            self.unread = match self.next_part()? {
                None => return Ok(()),
                Some(Part::Inline(bytes)) => bytes,
                Some(Part::Object(_, length)) if length <= skip => {
                    skip -= length;
                    continue;
                }
                Some(Part::Object(id, length)) => Some(self.object(id)?)
                    .filter(|bytes| bytes.len() as u64 == length)
                    .ok_or_else(|| invalid("its plan gives a part another length"))?,
            };
        }
        self.unread.advance(skip as usize);
        Ok(())
    }

    /// All the objects that it is made of.
    pub(crate) fn objects(mut self) -> Result<BTreeSet<Id>> {
        let mut objects = BTreeSet::from_iter(self.plans.as_slice().iter().copied());
        while let Some(part) = self.next_part()? {
            objects.extend(if let Part::Object(id, _) = part { Some(id) } else { None });
        }
        Ok(objects)
    }
}

impl Read for Tar {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.advance(0).map_err(io::Error::other)?;
        let is_at_end = self.unread.is_empty();
        let length = (&mut self.unread).reader().read(buffer)?;
        self.position += length as u64;
        self.hash.iter_mut().for_each(|hash| hash.update(&buffer[..length]));
        let is_another = |hash: Sha256| Digest(hash.finalize().into()) != self.digest;
        if self.position > self.size
            || is_at_end && (self.position < self.size || self.hash.clone().is_some_and(is_another))
        {
            let what = format!("the layer {}", self.digest);
            return Err(io::Error::other(Error::invalid(what, "its content has another digest")));
        }
        Ok(length)
    }
}

impl Seek for Tar {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let SeekFrom::Current(skip @ 0..) = to else {
            return Err(io::ErrorKind::Unsupported.into());
        };
        (self.hash, self.position) = (None, self.position.saturating_add(skip.unsigned_abs()));
        self.advance(skip.unsigned_abs()).map_err(io::Error::other)?;
        Ok(self.position)
    }
}
