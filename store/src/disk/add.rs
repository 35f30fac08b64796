//! Taking files of any size, and whole packs, into a store.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::Path;

use benchproof_objects::pack::{MAX_OBJECT_BYTES, MAX_SHARED_FRAME_BYTES, Pack};
use benchproof_objects::{AnyLink, BlobLink, Error, Id, Objects, Result, TreeItem};
use bytes::Bytes;
use rayon::prelude::*;

use super::filler::Intake;
use super::{Area, Store};
use crate::folder::{Found, refused, walk};
use crate::pack::runs;

/// How much is read into memory before it is written.
const BATCH_BYTES: u64 = MAX_SHARED_FRAME_BYTES;

impl Store {
    /// Stores a file as a blob or a folder as a tree, durably, and pins it.
    pub fn add_path(&self, path: &Path) -> Result<AnyLink> {
        let metadata = fs::metadata(path).map_err(Error::io("read", path))?;
        let _hold = self.hold()?;
        let mut intake = Intake::new(&self.public)?;
        let link = if metadata.is_dir() {
            let real = |path: &Path| fs::canonicalize(path).map_err(Error::io("resolve", path));
            if real(self.root())?.starts_with(real(path)?) {
                return Err(refused(path, "the store itself lies inside it"));
            }
            add_folder(&mut intake, path)?
        } else if metadata.is_file() {
            AnyLink::Blob(add_files(&mut intake, &[(path, metadata.len())])?[0])
        } else {
            return Err(refused(path, "it is not a file or folder"));
        };
        intake.finish()?;
        self.pin(link)?;
        Ok(link)
    }

    /// Takes from another pack what this store lacks, checking each object and leaving out removed
    /// ones. The caller has a hold.
    #[doc(hidden)]
    pub fn put_pack(&self, pack: &Pack) -> Result<()> {
        self.public.put_pack(pack)
    }
}

impl Area {
    pub(super) fn put_pack(&self, pack: &Pack) -> Result<()> {
        let mut intake = Intake::new(self)?;
        let mut wanted = HashSet::new();
        for (id, _) in pack.objects() {
            match intake.wants(id) {
                Ok(true) => drop(wanted.insert(id)),
                Ok(false) | Err(Error::Removed { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        intake.filler().copy(pack, None, |id| wanted.remove(&id))?;
        intake.finish()
    }
}

fn add_folder(intake: &mut Intake, root: &Path) -> Result<AnyLink> {
    let entries: Vec<_> = walk(root)?.collect::<Result<_>>()?;
    let files = entries.iter().filter_map(|(_, found)| match found {
        Found::File { on_disk, size, .. } => Some((on_disk.as_path(), *size)),
        _ => None,
    });
    let mut blobs = add_files(intake, &files.collect::<Vec<_>>())?.into_iter().map(BlobLink::new);
    let items = entries.iter().map(|(path, found)| match found {
        Found::File { executable, .. } => {
            (path, blobs.next().map(|blob| TreeItem::file(blob, *executable)))
        }
        Found::Symlink { target } => (path, Some(TreeItem::Symlink(target.clone()))),
        Found::Folder => (path, None),
    });
    let mut trees = Objects::new();
    let top = trees.put_trees(items.collect())?;
    intake.add(trees.iter().map(|(id, bytes)| (id, bytes.clone())))?;
    Ok(top.into())
}

/// One id for each file, in order.
fn add_files(intake: &mut Intake, files: &[(&Path, u64)]) -> Result<Vec<Id>> {
    if let Some((path, _)) = files.iter().find(|(_, size)| *size > MAX_OBJECT_BYTES) {
        let what = path.display().to_string();
        return Err(Error::PastLimit { what, limit: MAX_OBJECT_BYTES, unit: "bytes" });
    }
    let mut ids = Vec::new();
    for batch in runs(files, BATCH_BYTES, |(_, size)| *size) {
        if let [(path, size)] = batch
            && *size > BATCH_BYTES
        {
            ids.push(add_large(intake, path)?);
            continue;
        }
        let read = |(path, _): &(&Path, u64)| {
            let bytes = fs::read(path).map_err(Error::io("read", path))?;
            Ok((Id::of(&bytes), Bytes::from(bytes)))
        };
        let objects: Vec<_> = batch.par_iter().map(read).collect::<Result<_>>()?;
        ids.extend(objects.iter().map(|(id, _)| *id));
        intake.add(objects)?;
    }
    Ok(ids)
}

/// Hashing is far quicker than writing, so it comes first, in case the store has the file.
fn add_large(intake: &mut Intake, path: &Path) -> Result<Id> {
    let open = || File::open(path).map_err(Error::io("read", path));
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(open()?).map_err(Error::io("read", path))?;
    let id = Id::from_bytes(hasher.finalize().into());
    if intake.wants(id)? && intake.filler().pack()?.add_stream(open()?, path)? != id {
        return Err(refused(path, "it changed while it was being read"));
    }
    Ok(id)
}
