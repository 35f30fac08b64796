use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use benchproof_objects::pack::table::{self, FRAME_ROW_BYTES, OBJECT_ROW_BYTES};
use benchproof_objects::pack::{
    Effort, Frame, HEADER, MAX_OBJECT_BYTES, MAX_TABLE_BYTES, Pack, Span,
};
use benchproof_objects::{Error, Id, Result};
use bytes::Bytes;
use rayon::prelude::*;
use zstd::bulk::Compressor;
use zstd::zstd_safe::CParameter;

pub(crate) fn frame_bytes(effort: Effort) -> u64 {
    if effort == Effort::Fast { 256 << 10 } else { 8 << 20 }
}

fn compressor(effort: Effort) -> io::Result<Compressor<'static>> {
    let mut zstd = Compressor::new(if effort == Effort::Fast { 1 } else { 9 })?;
    if effort == Effort::Small {
        zstd.set_parameter(CParameter::WindowLog(23))?;
    }
    Ok(zstd)
}

fn compress(effort: Effort, frames: &[&[(Id, Bytes)]]) -> io::Result<Vec<Vec<u8>>> {
    // A thread keeps its tables and its buffer from frame to frame.
    let compress = |(zstd, content): &mut (Option<Compressor>, Vec<u8>), frame: &&[(Id, Bytes)]| {
        let zstd = match zstd {
            Some(zstd) => zstd,
            None => zstd.insert(compressor(effort)?),
        };
        if let [(_, alone)] = frame {
            return zstd.compress(alone);
        }
        content.clear();
        frame.iter().for_each(|(_, bytes)| content.extend_from_slice(bytes));
        zstd.compress(content)
    };
    frames.par_iter().map_init(Default::default, compress).collect()
}

/// Splits `items` into runs that fit in `room`. An item that is larger is a run by itself.
pub(crate) fn runs<T>(
    items: &[T],
    room: u64,
    size: impl Fn(&T) -> u64,
) -> impl Iterator<Item = &[T]> {
    let mut filled = items.first().map_or(0, &size);
    items.chunk_by(move |_, next| {
        let fits = filled + size(next) <= room;
        filled = size(next) + if fits { filled } else { 0 };
        fits
    })
}

/// A whole pack in memory, and its name. See [`PackWriter::add`].
pub fn encode(objects: &[(Id, Bytes)], effort: Effort) -> Result<(Id, Vec<u8>)> {
    let mut writer = PackWriter::new(Vec::new(), Path::new("a pack in memory"))?;
    writer.add(objects, effort)?;
    let Finished { name, out, .. } = writer.finish()?;
    Ok((name, out))
}

/// Writes a pack from front to back. After an error, what it wrote is of no use.
pub struct PackWriter<W> {
    out: Hashing<W>,
    path: PathBuf,
    frames: Vec<Frame>,
    table_bytes: u64,
}

#[non_exhaustive]
pub struct Finished<W> {
    pub name: Id,
    pub size: u64,
    pub frames: Vec<Frame>,
    pub out: W,
}

impl<W: Write> PackWriter<W> {
    /// `path` only names the destination in errors.
    pub fn new(out: W, path: &Path) -> Result<Self> {
        let mut out = Hashing::new(out);
        out.write_all(HEADER).map_err(Error::io("write to", path))?;
        Ok(Self { out, path: path.to_owned(), frames: Vec::new(), table_bytes: 0 })
    }

    /// The bytes written so far.
    pub(crate) fn size(&self) -> u64 {
        self.out.hasher.count()
    }

    pub(crate) fn table_bytes(&self) -> u64 {
        self.table_bytes
    }

    /// Adds objects in the order given, so neighbours should be alike. Their ids are trusted.
    /// Frames are compressed on every core, and none is shared between two calls.
    pub fn add(&mut self, objects: &[(Id, Bytes)], effort: Effort) -> Result<()> {
        let frames: Vec<_> =
            runs(objects, frame_bytes(effort), |(_, bytes)| bytes.len() as u64).collect();
        let packed = compress(effort, &frames).map_err(Error::io("compress for", &self.path))?;
        for (frame, packed) in frames.into_iter().zip(packed) {
            let start = self.size();
            self.out.write_all(&packed).map_err(Error::io("write to", &self.path))?;
            let objects = frame.iter().map(|(id, bytes)| (*id, bytes.len() as u64));
            self.end_frame(start, effort, objects.collect())?;
        }
        Ok(())
    }

    /// Adds one object of any size, in bounded memory. `source` names the reader in errors.
    pub(crate) fn add_stream(&mut self, reader: impl Read, source: &Path) -> Result<Id> {
        let start = self.size();
        let (mut reader, mut hasher) = (reader.take(MAX_OBJECT_BYTES + 1), blake3::Hasher::new());
        let unwritten = |error| Error::io("write to", &self.path)(error);
        let mut encoder = zstd::Encoder::new(&mut self.out, 3).map_err(unwritten)?;
        let mut buffer = vec![0; 1 << 20];
        while let count @ 1.. = reader.read(&mut buffer).map_err(Error::io("read", source))? {
            hasher.update(&buffer[..count]);
            encoder.write_all(&buffer[..count]).map_err(unwritten)?;
        }
        encoder.finish().map_err(unwritten)?;
        if hasher.count() > MAX_OBJECT_BYTES {
            let what = source.display().to_string();
            return Err(Error::PastLimit { what, limit: MAX_OBJECT_BYTES, unit: "bytes" });
        }
        let id = Id::from_bytes(hasher.finalize().into());
        self.end_frame(start, Effort::Fast, vec![(id, hasher.count())])?;
        Ok(id)
    }

    /// Copies a frame as it is, without unpacking or checking it.
    pub(crate) fn copy_frame(&mut self, pack: &Pack, frame: &Frame) -> Result<()> {
        let start = self.size();
        let mut reader = pack.packed().reader(frame.span.start, frame.span.packed)?;
        let copied = io::copy(&mut reader, &mut self.out);
        if copied.map_err(Error::io("copy a frame to", &self.path))? != frame.span.packed {
            return Err(pack.packed().bad("it is cut short"));
        }
        self.end_frame(start, frame.effort, frame.objects.clone())
    }

    fn end_frame(&mut self, start: u64, effort: Effort, objects: Vec<(Id, u64)>) -> Result<()> {
        self.table_bytes += FRAME_ROW_BYTES + OBJECT_ROW_BYTES * objects.len() as u64;
        if self.table_bytes > MAX_TABLE_BYTES {
            let what = "a pack's table".to_owned();
            return Err(Error::PastLimit { what, limit: MAX_TABLE_BYTES, unit: "bytes" });
        }
        let unpacked = objects.iter().map(|(_, size)| size).sum();
        let span = Span { start, packed: self.size() - start, unpacked };
        // A large object is never packed again, as it has no neighbours to gain from.
        let effort = if span.is_large() { Effort::Small } else { effort };
        self.frames.push(Frame { span, effort, objects });
        Ok(())
    }

    pub fn finish(mut self) -> Result<Finished<W>> {
        let written = self.out.write_all(&table::encode(&self.frames));
        written.and_then(|()| self.out.flush()).map_err(Error::io("write to", &self.path))?;
        let name = Id::from_bytes(self.out.hasher.finalize().into());
        Ok(Finished { name, size: self.size(), frames: self.frames, out: self.out.inner })
    }
}

struct Hashing<W> {
    inner: W,
    hasher: blake3::Hasher,
}

impl<W> Hashing<W> {
    fn new(inner: W) -> Self {
        Self { inner, hasher: blake3::Hasher::new() }
    }
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.inner.write(bytes)?;
        self.hasher.update(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
