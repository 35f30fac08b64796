//! Writing a public copy. Until its checkpoint is swapped, readers see the copy as it was.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use benchproof_objects::{AnyLink, Id, Source, outline};
use benchproof_signer::{Attestation, Leaf, SignedCheckpoint, Tile};
use benchproof_verifier::copy::{
    CHECKPOINT, MAX_CHECKPOINT_BYTES, Manifest, PackFile, PackKind, Snapshot, TileFile,
};
use benchproof_verifier::{Error, ReadFiles};
use rayon::prelude::*;

use super::writer::{Packer, Part, Writer};
use super::{PublishError, Published, Result, WriteFiles};
use crate::Log;

/// Frequent publishing makes many small packs. Past this many of one kind, they are merged.
const MAX_SMALL_PACKS: usize = 64;
const SMALL_PACK_BYTES: u64 = 1 << 20;

/// What to publish. It needs no key, so a mirror publishes as the operator does.
#[derive(Debug)]
#[non_exhaustive]
pub struct Publication<'a, S> {
    pub log: &'a Log,
    /// Holds the log's closure. Withheld links are never followed.
    pub objects: &'a S,
    /// The blobs that the log's `remove` entries name.
    pub removed: &'a BTreeSet<Id>,
    /// Writes every file again, which mends a damaged copy.
    pub rewrite: bool,
}

/// The checkpoint at `target`, if it has one. It is an error unless `log` extends it.
pub fn check_extends(
    log: &Log,
    target: &(impl ReadFiles + ?Sized),
) -> Result<Option<SignedCheckpoint>> {
    let bytes =
        target.read(CHECKPOINT, MAX_CHECKPOINT_BYTES).map_err(Error::io("read", CHECKPOINT))?;
    let Some(bytes) = bytes else { return Ok(None) };
    let checkpoint = SignedCheckpoint::parse(&bytes).map_err(Error::bad(CHECKPOINT))?;
    let extended = checkpoint.verify(log.verifier_key()).and_then(|old| log.history().check(old));
    extended.map_err(|source| PublishError::NotExtended { source })?;
    Ok(Some(checkpoint))
}

impl<'a, S: Source> Publication<'a, S> {
    pub fn new(log: &'a Log, objects: &'a S, removed: &'a BTreeSet<Id>) -> Self {
        Self { log, objects, removed, rewrite: false }
    }

    /// Brings `target` up to the log's checkpoint, writing only what it lacks.
    pub fn write_to(&self, target: &(impl WriteFiles + ?Sized)) -> Result<Published> {
        let old = check_extends(self.log, target)?;
        let listed = target.list().map_err(Error::io("list", "the public copy"))?;
        let present: BTreeSet<String> = listed.into_iter().filter(|path| is_ours(path)).collect();
        let base = self.base(target, old.as_ref(), &present)?;

        let mut writer = Writer { target, done: Published::default() };
        let manifest = match base {
            Some(base) if base.log_size == self.log.size() => base,
            base => self.write_files(&mut writer, base, &present)?,
        };
        let (old, new) = (old.map(|old| old.to_string()), self.log.checkpoint().to_string());
        // The same checkpoint with more cosignatures after it is worth keeping.
        if !old.as_ref().is_some_and(|old| old.starts_with(&new)) {
            let swapped =
                target.swap_checkpoint(old.as_ref().map(String::as_bytes), new.as_bytes());
            if !swapped.map_err(Error::io("write", CHECKPOINT))? {
                return Err(PublishError::LostRace);
            }
            writer.count(new.as_bytes());
        }
        for path in manifest.dropped.iter().filter(|path| present.contains(*path)) {
            target.delete(path).map_err(Error::io("delete", path))?;
            writer.done.files_deleted += 1;
        }
        Ok(writer.done)
    }

    /// The manifest to build on. A copy that has lost files is written anew.
    fn base(
        &self,
        target: &(impl WriteFiles + ?Sized),
        old: Option<&SignedCheckpoint>,
        present: &BTreeSet<String>,
    ) -> Result<Option<Manifest>> {
        match old.filter(|_| !self.rewrite).map(|old| Snapshot::read(target, old.clone())) {
            None | Some(Err(Error::BadFile { .. })) => Ok(None),
            Some(snapshot) => {
                let manifest = snapshot?.manifest().clone();
                let whole = manifest.paths().all(|path| present.contains(&path));
                Ok(whole.then_some(manifest))
            }
        }
    }

    fn write_files<T: WriteFiles + ?Sized>(
        &self,
        writer: &mut Writer<'_, T>,
        base: Option<Manifest>,
        present: &BTreeSet<String>,
    ) -> Result<Manifest> {
        let (log_size, log_root) = self.log.checkpoint().unverified().head();
        let (first, packs, tiles) =
            base.map(|m| (m.log_size, m.packs, m.tiles)).unwrap_or_default();
        let packs = self.write_packs(writer, first, &packs)?;
        let tiles = self.write_tiles(writer, &tiles)?;

        let mut manifest = Manifest { log_size, log_root, tiles, packs, dropped: Vec::new() };
        let kept: BTreeSet<String> = manifest.paths().collect();
        manifest.dropped = present.difference(&kept).cloned().collect();
        let path = Manifest::path(log_size);
        writer.write(&path, &manifest.to_bytes().map_err(Error::bad(&path))?)?;
        Ok(manifest)
    }

    fn write_tiles<T: WriteFiles + ?Sized>(
        &self,
        writer: &mut Writer<'_, T>,
        old: &[TileFile],
    ) -> Result<Vec<TileFile>> {
        let size = self.log.size();
        let old: BTreeMap<Tile, Id> = old.iter().map(|tile| (tile.path, tile.blake3)).collect();
        // C2SP has a partial tile served until its full one is there.
        let mut tiles = old.clone();
        tiles.retain(|tile, _| !tile.is_full_at(size));
        for tile in Tile::all(size) {
            let hash = match old.get(&tile) {
                Some(hash) => *hash,
                None => {
                    let bytes = tile.bytes(self.log.history())?;
                    writer.write(&tile.to_string(), &bytes)?;
                    Id::of(&bytes)
                }
            };
            tiles.insert(tile, hash);
        }
        Ok(tiles.into_iter().map(|(path, blake3)| TileFile { path, blake3 }).collect())
    }

    fn write_packs<T: WriteFiles + ?Sized>(
        &self,
        writer: &mut Writer<'_, T>,
        first: u64,
        old: &[PackFile],
    ) -> Result<Vec<PackFile>> {
        let target = writer.target;
        let linked = if old.is_empty() { HashSet::new() } else { self.linked_since(first) };
        let mut packer =
            Packer { writer, packs: Vec::new(), records: Part::default(), blobs: Part::default() };

        let is_small = |pack: &PackFile, kind| pack.holds == kind && pack.size < SMALL_PACK_BYTES;
        let crowded =
            |kind| old.iter().filter(|pack| is_small(pack, kind)).count() > MAX_SMALL_PACKS;
        let crowded: Vec<_> = [PackKind::Records, PackKind::Blobs]
            .into_iter()
            .filter(|kind| crowded(*kind))
            .collect();
        let is_gone =
            |pack: &PackFile, id: &Id| pack.holds == PackKind::Blobs && self.removed.contains(id);
        // The ids of a whole copy would take gigabytes, so only those that will be asked for stay.
        let read_table = |pack: &PackFile| -> Result<_> {
            let mut ids = target.objects_in(pack)?;
            let is_replaced = ids.iter().any(|id| is_gone(pack, id))
                || crowded.iter().any(|kind| is_small(pack, *kind));
            ids.retain(|id| is_replaced || linked.contains(id));
            ids.shrink_to_fit();
            Ok((is_replaced, ids))
        };
        let tables = old.par_iter().map(read_table).collect::<Result<Vec<_>>>()?;
        for (pack, (is_replaced, ids)) in old.iter().zip(&tables) {
            if *is_replaced {
                let mut kept: Vec<Id> =
                    ids.iter().copied().filter(|id| !is_gone(pack, id)).collect();
                self.objects.sort_for_reading(&mut kept);
                for id in kept {
                    packer.add(pack.holds, id, self.objects.get(id)?, pack.log_size)?;
                }
            } else {
                packer.packs.push(*pack);
            }
            packer.part(pack.holds).seen.extend(ids);
        }
        // Old objects stay apart from new ones, so that a mirror need not fetch them again.
        packer.flush_both()?;
        drop(tables);

        let mut blobs = Vec::new();
        for (index, leaf) in (first..).zip(self.log.leaves().since(first as usize)) {
            blobs.extend(self.add_entry(&mut packer, index, leaf.attestation)?);
        }
        self.objects.sort_for_reading(&mut blobs);
        for id in blobs {
            packer.add(PackKind::Blobs, id, self.objects.get(id)?, self.log.size())?;
        }
        packer.flush_both()?;
        Ok(packer.packs)
    }

    /// All that the entries from `first` on lead to, as far as it can be read. A node that cannot
    /// is no fault if it is published already.
    fn linked_since(&self, first: u64) -> HashSet<Id> {
        let record_of = |leaf: &Leaf| {
            Attestation::parse(&self.objects.get(leaf.attestation).ok()?)
                .ok()
                .map(|it| it.subject())
        };
        let records = self.log.leaves().since(first as usize).filter_map(record_of);
        let (mut waiting, mut links) = (Vec::from_iter(records.map(AnyLink::Node)), HashSet::new());
        while let Some(link) = waiting.pop() {
            if links.insert(link)
                && let AnyLink::Node(id) = link
                && let Ok(bytes) = self.objects.get(id)
            {
                waiting.extend(outline(&bytes).into_iter().flat_map(|node| node.links));
            }
        }
        links.into_iter().map(AnyLink::id).collect()
    }

    /// Adds the nodes of one entry's closure that are not published yet, and returns such blobs.
    fn add_entry<T: WriteFiles + ?Sized>(
        &self,
        packer: &mut Packer<'_, '_, T>,
        index: u64,
        attestation: Id,
    ) -> Result<Vec<Id>> {
        let envelope = self.objects.get(attestation)?;
        let parsed = Attestation::parse(&envelope);
        let record =
            parsed.map_err(|source| PublishError::Unpublishable { index, source })?.subject();
        packer.add(PackKind::Records, attestation, envelope, index + 1)?;

        let (mut waiting, mut blobs) = (vec![AnyLink::Node(record)], Vec::new());
        while let Some(link) = waiting.pop() {
            match link {
                // A node goes among the records even if the same bytes were published as a blob.
                AnyLink::Node(id) if packer.records.seen.insert(id) => {
                    let bytes = self.objects.get(id)?;
                    let bad_node = |source| benchproof_objects::Error::BadNode { id, source };
                    waiting.extend(outline(&bytes).map_err(bad_node)?.links);
                    packer.add(PackKind::Records, id, bytes, index + 1)?;
                }
                AnyLink::Blob(id)
                    if !self.removed.contains(&id) && packer.blobs.seen.insert(id) =>
                {
                    blobs.push(id);
                }
                _ => {}
            }
        }
        Ok(blobs)
    }
}

/// Whether a publisher could have written this path, and so may delete it.
fn is_ours(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    match path.split_once('/') {
        _ if name.starts_with(benchproof_store::durable::TEMPORARY_PREFIX) => true,
        Some(("manifest", size)) => size.parse::<u64>().is_ok(),
        Some(("records" | "blobs", pack)) => {
            pack.strip_suffix(".pack").is_some_and(|name| name.parse::<Id>().is_ok())
        }
        _ => path.parse::<Tile>().is_ok(),
    }
}
