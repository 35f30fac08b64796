//! Fetching whole files.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use benchproof_objects::MAX_NODE_BYTES;
use benchproof_signer::Trust;
use benchproof_verifier::Flaw;
use benchproof_verifier::copy::{self, CHECKPOINT, Manifest, PackFile, Snapshot};
use rayon::prelude::*;

use super::{Error, Mirror, Result};
use crate::publish::{LockedFolder, WriteFiles};

/// A published pack holds 64 MiB and one more object.
const MAX_PACK_BYTES: u64 = 2 << 30;
const MAX_SMALL_FILE_BYTES: u64 = 256 << 10;

/// Told the bytes fetched so far, and the bytes to fetch in all.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// Fetches a set of packs, and counts their bytes.
pub(super) struct Downloads<'a> {
    mirror: &'a Mirror,
    progress: Progress<'a>,
    total: u64,
    done: AtomicU64,
}

impl<'a> Downloads<'a> {
    pub(super) fn new(mirror: &'a Mirror, packs: &[&PackFile], progress: Progress<'a>) -> Self {
        let total = packs.iter().fold(0, |total, pack| pack.size.saturating_add(total));
        Self { mirror, progress, total, done: AtomicU64::new(0) }
    }

    fn count(&self, bytes: u64) {
        (self.progress)(self.done.fetch_add(bytes, Relaxed) + bytes, self.total);
    }

    /// Goes on from what `to` holds already, and again whenever a connection breaks after making
    /// headway. Returns the bytes fetched. What the mirror lacks or cuts short stays so.
    pub(super) fn fetch(&self, pack: &PackFile, to: &Path) -> Result<u64> {
        let name = pack.path();
        if pack.size > MAX_PACK_BYTES {
            return Err(Error::bad(name)(Flaw::TooLarge { limit: MAX_PACK_BYTES }));
        }
        let start = fs::metadata(to).map_or(0, |file| file.len());
        let (mut size, mut buffer) = (start, vec![0; 1 << 16]);
        self.count(start);
        while size < pack.size {
            let range = (size > 0).then_some(size..pack.size);
            let opened = self.mirror.transport.open(&name, range);
            let Some(body) = opened.map_err(Error::io("fetch", &name))? else { break };
            let file = File::options().append(true).create(true).open(to);
            let mut file = file.map_err(Error::io("create", to))?;
            // One byte too many shows a file that is longer than stated.
            let (mut body, before) = (body.take(pack.size + 1 - size), size);
            let outcome = loop {
                match body.read(&mut buffer) {
                    Ok(count @ 1..) => {
                        file.write_all(&buffer[..count]).map_err(Error::io("write", to))?;
                        size += count as u64;
                        self.count(count as u64);
                    }
                    end => break end,
                }
            };
            match outcome {
                Ok(_) => break,
                Err(error) if size == before => return Err(Error::io("fetch", &name)(error)),
                Err(_) => {}
            }
        }
        Ok(size - start)
    }
}

/// Makes `folder` a copy of the mirror, with all its faults, for an audit to find. Packs and tiles
/// that are there already are not fetched again. It stops at a checkpoint that nobody in
/// `trusted` has signed.
pub fn download_copy(
    mirror: &Mirror,
    trusted: &[Trust],
    folder: &Path,
    progress: Progress<'_>,
) -> Result<()> {
    let local = LockedFolder::create(folder)?;
    let copy_file = |path: &str, limit| {
        let to = folder.join(path);
        match mirror.transport.read_at_most(path, limit).map_err(Error::io("fetch", path))? {
            Some(bytes) => make_room(&to).and_then(|()| fs::write(&to, bytes)),
            None => local.delete(path),
        }
        .map_err(Error::io("write", &to))
    };
    let try_once = || {
        copy_file(CHECKPOINT, MAX_SMALL_FILE_BYTES)?;
        let checkpoint = copy::read_checkpoint(&local)?;
        if trusted.iter().all(|trust| trust.signer_of(&checkpoint).is_err()) {
            return Ok(());
        }
        copy_file(&Manifest::path(checkpoint.unverified().size), MAX_NODE_BYTES as u64)?;
        let snapshot = Snapshot::read(&local, checkpoint)?;
        let manifest = snapshot.manifest();

        let wanted: HashSet<String> = manifest.paths().chain([CHECKPOINT.to_owned()]).collect();
        let present = local.list().map_err(Error::io("list", folder))?;
        for path in present.iter().filter(|path| !wanted.contains(*path)) {
            local.delete(path).map_err(Error::io("delete", folder.join(path)))?;
        }
        let tiles = manifest.tiles.par_iter().filter(|it| snapshot.tile(&local, it.path).is_err());
        tiles.try_for_each(|tile| copy_file(&tile.path.to_string(), MAX_SMALL_FILE_BYTES))?;
        let mut packs: Vec<_> = manifest.packs.iter().collect();
        packs.sort_by_key(|pack| pack.path());
        packs.dedup_by_key(|pack| pack.path());
        let downloads = Downloads::new(mirror, &packs, progress);
        packs.par_iter().try_for_each(|pack| {
            let to = folder.join(pack.path());
            make_room(&to).map_err(Error::io("create", &to))?;
            downloads.fetch(pack, &to).map(drop)
        })?;
        let missing = manifest.paths().find(|path| !folder.join(path).exists());
        missing.map_or(Ok(()), |path| Err(Error::bad(path)(Flaw::Missing)))
    };
    match mirror.at_rest(try_once) {
        // The audit names every such file, if there is anything to audit.
        Err(Error::Copy(benchproof_verifier::Error::BadFile { source, .. }))
            if folder.join(CHECKPOINT).exists() && !matches!(source, Flaw::TooLarge { .. }) =>
        {
            Ok(())
        }
        outcome => outcome,
    }
}

fn make_room(file: &Path) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)
}
