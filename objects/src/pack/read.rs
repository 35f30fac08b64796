use std::fmt;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytes::{Buf, Bytes};

use super::table::{self, TRAILER_BYTES};
use super::{Frame, HEADER, MAX_LOADED_BYTES, MAX_TABLE_BYTES, MAX_WINDOW_LOG, Span};
use crate::{Error, Id, Result};

/// A pack whose table has been read and checked. Objects are checked as they are read.
#[derive(Debug)]
pub struct Pack {
    packed: PackBytes,
    size: u64,
    frames: Vec<Frame>,
}

impl Pack {
    /// `path` only names the pack in errors.
    pub fn from_bytes(path: impl Into<PathBuf>, bytes: Bytes) -> Result<Self> {
        let size = bytes.len() as u64;
        Self::from_ranges(path, size, move |range| {
            Ok(Box::new(bytes.slice(range.start.min(size) as usize..).reader()))
        })
    }

    /// A pack of `size` bytes that lies elsewhere. `read` gives its bytes from a range's start on,
    /// at least to the range's end. Opening it takes three reads, and each frame one more.
    pub fn from_ranges(
        path: impl Into<PathBuf>,
        size: u64,
        read: impl Fn(Range<u64>) -> io::Result<Box<dyn Read>> + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::read_table(PackBytes::new(path.into(), read), size)
    }

    pub fn read_table(packed: PackBytes, size: u64) -> Result<Self> {
        let header = HEADER.len() as u64;
        let room = size.checked_sub(header + TRAILER_BYTES);
        let room = room.ok_or_else(|| packed.bad("it is cut short"))?;
        if packed.bytes(0, header)? != HEADER[..] {
            return Err(packed.bad("its header is damaged, or comes from a newer release"));
        }
        let mut trailer = packed.bytes(size - TRAILER_BYTES, TRAILER_BYTES)?;
        let length = trailer.get_u64_le();
        if length > room.min(MAX_TABLE_BYTES) {
            return Err(packed.bad("it is cut short, or its table is past the limit of 64 MiB"));
        }
        let frames_end = size - TRAILER_BYTES - length;
        let rows = packed.bytes(frames_end, length)?;
        if trailer != Id::of(&rows).as_bytes()[..] {
            return Err(packed.bad("its table is damaged"));
        }
        let frames = table::decode(&rows, frames_end).map_err(|reason| packed.bad(reason))?;
        Ok(Self { packed, size, frames })
    }

    pub fn path(&self) -> &Path {
        &self.packed.path
    }

    /// The file's size in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn frames(&self) -> &[Frame] {
        &self.frames
    }

    /// For a reader that keeps the table elsewhere. It can still have each of them read.
    pub fn take_frames(&mut self) -> Vec<Frame> {
        std::mem::take(&mut self.frames)
    }

    /// Every object's id and size, as the table states them.
    pub fn objects(&self) -> impl Iterator<Item = (Id, u64)> + '_ {
        self.frames.iter().flat_map(|frame| frame.objects.iter().copied())
    }

    /// Hashes the whole file, which must give `name`.
    pub fn check_name(&self, name: Id) -> Result<()> {
        let mut hasher = blake3::Hasher::new();
        let hashed = hasher.update_reader(self.packed.reader(0, self.size)?);
        let hash = hashed.map_err(Error::io("read", self.path()))?.finalize();
        if hash == *name.as_bytes() {
            Ok(())
        } else {
            Err(self.packed.bad("its bytes do not hash to its name"))
        }
    }

    pub fn frame_of(&self, id: Id) -> Option<&Frame> {
        self.frames.iter().find(|frame| frame.objects.iter().any(|(held, _)| *held == id))
    }

    /// A frame's objects, each checked against its id. They share one allocation.
    pub fn read_frame(&self, frame: &Frame) -> Result<Vec<(Id, Bytes)>> {
        let mut rest = self.packed.unpack(frame.span)?;
        let take = |&(id, size): &(Id, u64)| {
            let bytes = rest.split_to(size as usize);
            if Id::of(&bytes) == id { Ok((id, bytes)) } else { Err(self.packed.damaged(id)) }
        };
        frame.objects.iter().map(take).collect()
    }

    /// Checks every object in a frame, in bounded memory however large it is.
    pub fn check_frame(&self, frame: &Frame) -> Result<()> {
        match frame.objects[..] {
            [(id, _)] if frame.span.is_large() => {
                self.packed.stream(frame.span, id, &mut io::sink())
            }
            _ => self.read_frame(frame).map(drop),
        }
    }

    pub fn packed(&self) -> &PackBytes {
        &self.packed
    }
}

/// A pack's bytes, for a reader that knows from an index where to look.
pub struct PackBytes {
    path: PathBuf,
    read: Box<ReadRange>,
}

type ReadRange = dyn Fn(Range<u64>) -> io::Result<Box<dyn Read>> + Send + Sync;

impl fmt::Debug for PackBytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
}

impl PackBytes {
    /// See [`Pack::from_ranges`].
    pub fn new(
        path: PathBuf,
        read: impl Fn(Range<u64>) -> io::Result<Box<dyn Read>> + Send + Sync + 'static,
    ) -> Self {
        Self { path, read: Box::new(read) }
    }

    pub fn bad(&self, reason: &'static str) -> Error {
        Error::BadPack { path: self.path.clone(), reason }
    }

    pub fn damaged(&self, id: Id) -> Error {
        Error::Damaged { id, path: self.path.clone() }
    }

    pub fn reader(&self, start: u64, length: u64) -> Result<Box<dyn Read>> {
        if length == 0 {
            return Ok(Box::new(io::empty()));
        }
        let reader = (self.read)(start..start.saturating_add(length));
        Ok(Box::new(reader.map_err(Error::io("read", &self.path))?.take(length)))
    }

    fn bytes(&self, start: u64, length: u64) -> Result<Bytes> {
        let mut bytes = vec![0; length as usize];
        match self.reader(start, length)?.read_exact(&mut bytes) {
            Ok(()) => Ok(bytes.into()),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Err(self.bad("it is cut short"))
            }
            Err(error) => Err(Error::io("read", &self.path)(error)),
        }
    }

    /// A whole frame, of exactly the stated size. Its objects are not checked yet.
    pub fn unpack(&self, span: Span) -> Result<Bytes> {
        if span.unpacked.max(span.packed) > MAX_LOADED_BYTES {
            let what = format!("an object in {}, which is needed in memory,", self.path.display());
            return Err(Error::PastLimit { what, limit: MAX_LOADED_BYTES, unit: "bytes" });
        }
        let mut content = Vec::new();
        let unpacked = if span.is_large() {
            // The buffer grows with what really comes out, not with what the table claims.
            self.decoder(span)?.read_to_end(&mut content)
        } else {
            let packed = self.bytes(span.start, span.packed)?;
            content.reserve_exact(span.unpacked as usize);
            zstd::bulk::Decompressor::new()
                .and_then(|mut zstd| zstd.decompress_to_buffer(&packed, &mut content))
        };
        match unpacked {
            Ok(size) if size as u64 == span.unpacked => Ok(content.into()),
            _ => Err(self.bad("a frame is damaged")),
        }
    }

    /// Gives one byte too many at most, so that a frame longer than stated is noticed.
    pub fn decoder(&self, span: Span) -> Result<impl Read + use<>> {
        let mut decoder = zstd::Decoder::new(self.reader(span.start, span.packed)?)
            .map_err(Error::io("unpack", &self.path))?;
        decoder.window_log_max(MAX_WINDOW_LOG).map_err(Error::io("unpack", &self.path))?;
        Ok(decoder.take(span.unpacked.saturating_add(1)))
    }

    /// Writes out a frame of one object. Only the end shows whether the bytes were right.
    pub fn stream(&self, span: Span, id: Id, out: &mut dyn Write) -> Result<()> {
        let (mut decoder, mut hasher) = (self.decoder(span)?, blake3::Hasher::new());
        let mut buffer = vec![0; 1 << 20];
        loop {
            let count = decoder.read(&mut buffer).map_err(|_| self.damaged(id))?;
            if count == 0 {
                let sound = hasher.finalize() == *id.as_bytes() && hasher.count() == span.unpacked;
                return if sound { Ok(()) } else { Err(self.damaged(id)) };
            }
            hasher.update(&buffer[..count]);
            out.write_all(&buffer[..count]).map_err(|source| Error::Output { id, source })?;
        }
    }
}
