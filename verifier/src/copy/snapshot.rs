use std::collections::BTreeMap;

use benchproof_objects::{Id, MAX_NODE_BYTES};
use benchproof_signer::{Leaf, SignedCheckpoint, Tile, split_entry_bundle};
use rayon::prelude::*;

use super::{CHECKPOINT, Manifest, read_file};
use crate::{Error, Flaw, ReadFiles, Result};

pub const MAX_CHECKPOINT_BYTES: u64 = 256 << 10;
const MAX_TILE_BYTES: u64 = 256 * (2 + Leaf::BYTES as u64);

/// A copy's checkpoint. Nobody's signature has been checked.
pub fn read_checkpoint(files: &(impl ReadFiles + ?Sized)) -> Result<SignedCheckpoint> {
    let bytes = read_file(files, CHECKPOINT, MAX_CHECKPOINT_BYTES)?;
    SignedCheckpoint::parse(&bytes).map_err(Error::bad(CHECKPOINT))
}

/// A copy as it stood at one checkpoint.
///
/// A later publication deletes a few of its files. If one is missing and the checkpoint has moved
/// on, start again from the new one.
#[derive(Clone, Debug)]
pub struct Snapshot {
    checkpoint: SignedCheckpoint,
    manifest: Manifest,
    tiles: BTreeMap<Tile, Id>,
}

impl Snapshot {
    /// Reads the manifest that belongs to `checkpoint`, whose signature the caller checks first.
    pub fn read(files: &(impl ReadFiles + ?Sized), checkpoint: SignedCheckpoint) -> Result<Self> {
        let (size, root) = checkpoint.unverified().head();
        let path = Manifest::path(size);
        let bytes = read_file(files, &path, MAX_NODE_BYTES as u64)?;
        let manifest = Manifest::parse(&bytes).map_err(Error::bad(&path))?;
        let tiles: BTreeMap<_, _> = manifest.tiles.iter().map(|t| (t.path, t.blake3)).collect();
        if (manifest.log_size, manifest.log_root) != (size, root)
            || !Tile::all(size).all(|tile| tiles.contains_key(&tile))
        {
            return Err(Error::bad(path)(Flaw::NotOfCheckpoint));
        }
        Ok(Self { checkpoint, manifest, tiles })
    }

    pub fn checkpoint(&self) -> &SignedCheckpoint {
        &self.checkpoint
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// One tile, checked against the manifest.
    pub fn tile(&self, files: &(impl ReadFiles + ?Sized), tile: Tile) -> Result<Vec<u8>> {
        let bytes = read_file(files, &tile.to_string(), MAX_TILE_BYTES)?;
        if self.tiles.get(&tile) != Some(&Id::of(&bytes)) {
            return Err(Error::bad(tile)(Flaw::Changed));
        }
        Ok(bytes)
    }

    /// The entries from index `first` on. The caller holds them to the checkpoint's root hash.
    pub fn leaves(&self, files: &(impl ReadFiles + ?Sized), first: u64) -> Result<Vec<Leaf>> {
        let bundles = Tile::entry_bundles(self.manifest.log_size);
        let bundles: Vec<_> = bundles.filter(|bundle| bundle.span().end > first).collect();
        let read = |bundle: &Tile| {
            let bytes = self.tile(files, *bundle)?;
            let entries = split_entry_bundle(&bytes).map_err(Error::bad(bundle))?;
            if entries.len() != bundle.span().count() {
                return Err(Error::bad(bundle)(Flaw::NotOfCheckpoint));
            }
            let wanted = bundle.span().zip(entries).filter(|(index, _)| *index >= first);
            wanted.map(|(_, entry)| Leaf::decode(entry).map_err(Error::bad(bundle))).collect()
        };
        Ok(bundles.par_iter().map(read).collect::<Result<Vec<Vec<_>>>>()?.concat())
    }
}
