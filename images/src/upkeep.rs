//! Counting, checking, and deleting what no image needs.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::File;

use benchproof_objects::Id;
use benchproof_objects::pack::{Effort, Frame, Pack, SUFFIX, file_name};
use benchproof_store::durable::TEMPORARY_PREFIX;
use benchproof_store::pack;
use serde::Serialize;

use crate::shelf::{CONFIG, LAYER, LayerFile};
use crate::{Digest, Error, Result, Shelf, ShelfWriter};

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Stats {
    pub images: u64,
    pub objects: u64,
    /// Of the distinct layers, as tars.
    pub layer_bytes: u64,
    pub packs: u64,
    pub pack_bytes: u64,
}

impl Shelf {
    /// Those whose tables can be read.
    pub(crate) fn packs(&self) -> Result<Vec<(Id, Pack)>> {
        let open = |name: &String| {
            Some((
                name.strip_suffix(SUFFIX)?.parse().ok()?,
                pack::open(self.folder.join(name)).ok()?,
            ))
        };
        Ok(self.names()?.iter().filter_map(open).collect())
    }

    pub fn stats(&self) -> Result<Stats> {
        let (packs, layers) = (self.packs()?, self.digests(LAYER)?);
        Ok(Stats {
            images: self.images()?.len() as u64,
            objects: packs.iter().map(|(_, pack)| pack.objects().count() as u64).sum(),
            layer_bytes: layers.into_iter().flat_map(|it| self.layer(it)).map(|it| it.size).sum(),
            packs: packs.len() as u64,
            pack_bytes: packs.iter().map(|(_, pack)| pack.size()).sum(),
        })
    }

    /// Reads every layer, and gives each image that is not whole.
    pub fn check(&self) -> Result<Vec<(Digest, Error)>> {
        let (_hold, mut sound) = (self.exists().then(|| self.hold()).transpose()?, HashSet::new());
        let mut check = |image: Digest| {
            for layer in self.config(image)?.into_iter().flat_map(|config| config.layers) {
                if !sound.contains(&layer) {
                    self.check_layer(layer, self.layer(layer)?)?;
                    sound.insert(layer);
                }
            }
            Ok(())
        };
        Ok(self.images()?.into_iter().filter_map(|it| Some((it, check(it).err()?))).collect())
    }

    /// Deletes these images, and every byte that the others do not need. With `compress`, it also
    /// packs for keeping what was packed in haste.
    pub fn remove(&self, images: &[Digest], compress: bool) -> Result<()> {
        if !self.exists() {
            return Ok(());
        }
        let _alone = self.locked(File::lock)?;
        images.iter().try_for_each(|image| self.delete(&format!("{image}{CONFIG}")))?;
        let mut layers = BTreeMap::new();
        for image in self.images()? {
            for digest in self.config(image)?.into_iter().flat_map(|config| config.layers) {
                if let Entry::Vacant(place) = layers.entry(digest) {
                    let layer = self.layer(digest)?;
                    place.insert((self.tar_of(digest, layer.clone(), None)?.objects()?, layer));
                }
            }
        }
        for digest in self.digests(LAYER)?.into_iter().filter(|it| !layers.contains_key(it)) {
            self.delete(&format!("{digest}{LAYER}"))?;
        }
        let needed = HashSet::from_iter(layers.values().flat_map(|(objects, _)| objects).copied());
        let writer = self.repack(&needed, compress)?;
        let mut kept = BTreeSet::new();
        for (digest, (objects, old)) in layers {
            let layer = LayerFile { packs: writer.packs_of(&objects), ..old.clone() };
            (layer != old).then(|| self.put_layer(digest, &layer)).transpose()?;
            kept.extend(layer.packs.into_iter().map(file_name));
        }
        let is_spent = |name: &String| {
            name.starts_with(TEMPORARY_PREFIX) || name.ends_with(SUFFIX) && !kept.contains(name)
        };
        self.names()?.into_iter().filter(is_spent).try_for_each(|name| self.delete(&name))
    }

    /// Gives a writer that knows where each needed object lies from now on.
    fn repack(&self, needed: &HashSet<Id>, compress: bool) -> Result<ShelfWriter> {
        let is_hasty = |pack: &Pack| pack.frames().iter().any(|it| it.effort == Effort::Fast);
        let stays = |(_, pack): &(Id, Pack)| {
            pack.objects().all(|(id, _)| needed.contains(&id)) && !(compress && is_hasty(pack))
        };
        let (staying, going): (Vec<_>, Vec<_>) = self.packs()?.into_iter().partition(stays);
        let mut writer = ShelfWriter::new(self, true, None);
        for (name, pack) in staying {
            writer.holders.extend(pack.objects().map(|(id, _)| (id, Some(name))));
        }
        for (_, pack) in going {
            let is_needed =
                |frame: &&Frame| frame.objects.iter().any(|(id, _)| needed.contains(id));
            for frame in pack.frames().iter().filter(is_needed) {
                for (id, bytes) in pack.read_frame(frame)? {
                    needed.contains(&id).then(|| writer.add_object(id, bytes)).transpose()?;
                }
            }
            // So that a layer's files stay together, and apart from other images'.
            writer.flush()?;
        }
        Ok(writer)
    }

    /// Deletes the images that are damaged, so that they can be added again, and gives them.
    pub fn drop_damaged(&self) -> Result<Vec<Digest>> {
        let damaged = Vec::from_iter(self.check()?.into_iter().map(|(image, _)| image));
        (!damaged.is_empty()).then(|| self.remove(&damaged, false)).transpose()?;
        Ok(damaged)
    }
}
