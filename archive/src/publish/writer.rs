//! Writing a copy's files and packs, and counting them.

use std::collections::HashSet;

use benchproof_objects::Id;
use benchproof_objects::pack::Effort;
use benchproof_store::pack::{self, Finished, PackWriter};
use benchproof_verifier::Error;
use benchproof_verifier::copy::{PackFile, PackKind};
use bytes::Bytes;

use super::{Published, Result, WriteFiles};

/// A pack is cut once it holds this much, before compression.
const PACK_CONTENT_BYTES: usize = 64 << 20;
const SMALL_BLOB_BYTES: usize = 4096;

pub(super) struct Writer<'a, T: ?Sized> {
    pub(super) target: &'a T,
    pub(super) done: Published,
}

impl<T: WriteFiles + ?Sized> Writer<'_, T> {
    pub(super) fn write(&mut self, path: &str, bytes: &[u8]) -> Result<()> {
        self.target.write(path, bytes).map_err(Error::io("write", path))?;
        self.count(bytes);
        Ok(())
    }

    pub(super) fn count(&mut self, bytes: &[u8]) {
        self.done.files_written += 1;
        self.done.bytes_written += bytes.len() as u64;
    }
}

/// Gathers objects into packs, one of each kind at a time.
pub(super) struct Packer<'a, 'b, T: ?Sized> {
    pub(super) writer: &'a mut Writer<'b, T>,
    pub(super) packs: Vec<PackFile>,
    pub(super) records: Part,
    pub(super) blobs: Part,
}

#[derive(Default)]
pub(super) struct Part {
    pub(super) seen: HashSet<Id>,
    waiting: Vec<(Id, Bytes)>,
    bytes: usize,
    log_size: u64,
}

impl<T: WriteFiles + ?Sized> Packer<'_, '_, T> {
    pub(super) fn part(&mut self, kind: PackKind) -> &mut Part {
        if kind == PackKind::Records { &mut self.records } else { &mut self.blobs }
    }

    pub(super) fn add(
        &mut self,
        kind: PackKind,
        id: Id,
        bytes: Bytes,
        log_size: u64,
    ) -> Result<()> {
        let part = self.part(kind);
        // Its row in the pack's table counts too, or tiny objects would overfill that.
        part.bytes += bytes.len() + 64;
        part.log_size = part.log_size.max(log_size);
        part.waiting.push((id, bytes));
        if part.bytes >= PACK_CONTENT_BYTES { self.flush(kind) } else { Ok(()) }
    }

    pub(super) fn flush_both(&mut self) -> Result<()> {
        self.flush(PackKind::Records)?;
        self.flush(PackKind::Blobs)
    }

    fn flush(&mut self, holds: PackKind) -> Result<()> {
        let part = self.part(holds);
        let (mut objects, log_size) = (std::mem::take(&mut part.waiting), part.log_size);
        part.bytes = 0;
        if objects.is_empty() {
            return Ok(());
        }
        // Small frames for what is read here and there, and gains little from large ones.
        let is_bulky = |(_, bytes): &mut (Id, Bytes)| {
            holds == PackKind::Blobs && bytes.len() > SMALL_BLOB_BYTES
        };
        let mut bulky: Vec<_> = objects.extract_if(.., is_bulky).collect();
        pack::sort_by_likeness(&mut bulky);
        let mut writer = PackWriter::new(Vec::new(), "a new pack".as_ref())?;
        writer.add(&objects, Effort::Fast)?;
        writer.add(&bulky, Effort::Small)?;
        let Finished { name, out: bytes, .. } = writer.finish()?;
        let pack = PackFile { holds, name, size: bytes.len() as u64, log_size };
        self.packs.push(pack);
        self.writer.write(&pack.path(), &bytes)
    }
}
