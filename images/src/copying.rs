//! Moving a shelf's files as they are: to and from hubs, public copies and backups.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;

use benchproof_objects::Id;
use benchproof_objects::pack::{SUFFIX, file_name};
use benchproof_verifier::ReadFiles;

use crate::config::MAX_JSON_BYTES;
use crate::joining::unreadable;
use crate::shelf::{CONFIG, LAYER, LayerFile, checked_config};
use crate::{Config, Digest, Error, Result, Shelf};

/// Where a store, a hub and a public copy have their shared images.
pub const FOLDER: &str = "images";
pub const MAX_FILE_BYTES: u64 = 96 << 20;
/// Lists a public copy's files for its publisher. No reader needs it.
const LISTING: &str = "images/listing";
const MAX_PACKS: usize = 4096;

/// Is told how many bytes are done, and how many there are.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

fn download(from: &dyn ReadFiles, name: &str, limit: u64) -> Result<Option<Vec<u8>>> {
    let read = from.read(&format!("{FOLDER}/{name}"), limit);
    match read.map_err(Error::during(format!("fetch {FOLDER}/{name}")))? {
        Some(bytes) if bytes.len() as u64 > limit => {
            Err(Error::invalid(name, format!("it is past the limit of {limit} bytes")))
        }
        bytes => Ok(bytes),
    }
}

impl Shelf {
    /// `None` if `from` has no such image. It is not trusted: a layer counts as here only once it
    /// has proved to have its digest.
    pub fn fetch(
        &self,
        from: &dyn ReadFiles,
        image: Digest,
        progress: Progress<'_>,
    ) -> Result<Option<Config>> {
        let Some(config) = download(from, &format!("{image}{CONFIG}"), MAX_JSON_BYTES)? else {
            return Ok(None);
        };
        let (config, _hold) = (checked_config(image, config)?, self.hold()?);
        let require = |name: &str, limit| {
            download(from, name, limit)?.ok_or_else(|| Error::Missing(format!("{FOLDER}/{name}")))
        };
        let mut layers = BTreeMap::new();
        for digest in config.layers.iter().filter(|layer| !self.has_layer(**layer)) {
            let bytes = require(&format!("{digest}{LAYER}"), MAX_JSON_BYTES)?;
            layers.insert(*digest, LayerFile::parse(*digest, &bytes)?);
        }
        let (mut done, total) = (0, layers.values().map(|it| it.size).fold(0, u64::saturating_add));
        for (digest, layer) in layers {
            if layer.packs.len() > MAX_PACKS {
                return Err(Error::invalid(format!("{digest}{LAYER}"), "it names too many packs"));
            }
            for name in layer.packs.iter().map(|pack| file_name(*pack)) {
                progress(done, total);
                if !self.folder.join(&name).exists() {
                    self.receive(&name, &require(&name, MAX_FILE_BYTES)?)?;
                }
                done = done.saturating_add(layer.size / layer.packs.len() as u64);
            }
            self.check_layer(digest, layer.clone())?;
            self.put_layer(digest, &layer)?;
        }
        self.put_config(&config).map(|()| Some(config))
    }

    pub(crate) fn check_layer(&self, digest: Digest, layer: LayerFile) -> Result<()> {
        io::copy(&mut self.tar_of(digest, layer, None)?, &mut io::sink())
            .map(drop)
            .map_err(unreadable)
    }

    /// Takes one file of another shelf, if all that it names is here.
    pub fn receive(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let _hold = self.hold()?;
        if let Some(image) = name.strip_suffix(CONFIG) {
            self.put_config(&checked_config(image.parse()?, bytes.to_vec())?)
        } else if let Some(digest) = name.strip_suffix(LAYER) {
            let digest = digest.parse()?;
            let layer = LayerFile::parse(digest, bytes)?;
            self.tar_of(digest, layer.clone(), None).and_then(|_| self.put_layer(digest, &layer))
        } else if name == file_name(Id::of(bytes)) {
            self.write(name, bytes)
        } else {
            Err(Error::invalid(format!("{name:.100}"), "its bytes do not hash to its name"))
        }
    }

    /// Where a file of that name would be, if a shelf can have one.
    pub fn path_of(&self, name: &str) -> Option<PathBuf> {
        let stem = [CONFIG, LAYER, SUFFIX].iter().find_map(|suffix| name.strip_suffix(suffix))?;
        stem.parse::<Id>().ok().map(|_| self.folder.join(name))
    }

    /// Gives `send` each file of an image that `to` lacks, after all that the file names.
    pub fn send(
        &self,
        image: Digest,
        to: &dyn ReadFiles,
        send: &dyn Fn(&str, Vec<u8>) -> io::Result<()>,
    ) -> Result<()> {
        let _hold = self.hold()?;
        let lacks = |name: &str| {
            let found = to.read(&format!("{FOLDER}/{name}"), 0);
            found.map(|it| it.is_none()).map_err(Error::during(format!("look for {name}")))
        };
        for name in self.files_of(&[image])? {
            if lacks(&name)? {
                send(&name, self.require(&name)?).map_err(Error::during(format!("send {name}")))?;
            }
        }
        Ok(())
    }

    fn files_of(&self, images: &[Digest]) -> Result<Vec<String>> {
        let (mut layers, mut packs) = (BTreeSet::new(), BTreeSet::new());
        for image in images {
            layers.extend(self.config(*image)?.into_iter().flat_map(|config| config.layers));
        }
        for layer in &layers {
            packs.extend(self.layer(*layer)?.packs);
        }
        let layers = layers.iter().map(|layer| format!("{layer}{LAYER}"));
        let configs = images.iter().map(|image| format!("{image}{CONFIG}"));
        Ok(packs.into_iter().map(file_name).chain(layers).chain(configs).collect())
    }

    /// Adds its images to another shelf, and gives those that it left out as damaged.
    pub fn copy_to(&self, other: &Self) -> Result<Vec<Digest>> {
        let _hold = self.exists().then(|| self.hold()).transpose()?;
        let copy = |images: &[Digest]| {
            let names = self.files_of(images)?.into_iter();
            let mut lacking = names.filter(|name| !other.folder.join(name).exists());
            lacking.try_for_each(|name| other.receive(&name, &self.require(&name)?))
        };
        let (mut images, mut damaged) = (self.images()?, Vec::new());
        // Checking reads every byte, so it waits for a reason.
        if copy(&images).is_err() {
            damaged.extend(self.check()?.into_iter().map(|(image, _)| image));
            images.retain(|image| !damaged.contains(image));
            copy(&images)?;
        }
        Ok(damaged)
    }

    /// Makes a public copy's images the same as its own. `change` writes a file, or with no bytes
    /// deletes it. A shelf that never had an image leaves the copy's alone.
    pub fn publish(
        &self,
        copy: &dyn ReadFiles,
        rewrite: bool,
        mut change: impl FnMut(&str, Option<&[u8]>) -> io::Result<()>,
    ) -> Result<()> {
        if !self.exists() {
            return Ok(());
        }
        let (_hold, action) = (self.hold()?, "publish the images");
        let listed =
            copy.read(LISTING, 64 << 20).map_err(Error::during(action))?.unwrap_or_default();
        let listed = String::from_utf8_lossy(&listed);
        let before = BTreeMap::from_iter(listed.lines().filter_map(|line| line.split_once(' ')));
        let mut now = Vec::new();
        for name in self.files_of(&self.images()?)? {
            // Only a layer's file changes under its name.
            let content = if name.ends_with(LAYER) { self.require(&name)? } else { Vec::new() };
            now.push((name, Id::of(&content).short()));
        }
        let listing = |lines: &mut dyn Iterator<Item = (&str, &str)>| {
            String::from_iter(lines.map(|(name, mark)| format!("{name} {mark}\n")))
        };
        let is_kept = |name: &str| now.iter().any(|it| it.0 == name);
        let new =
            now.iter().filter(|(name, mark)| rewrite || before.get(&**name) != Some(&&**mark));
        let (new, last) =
            (Vec::from_iter(new), listing(&mut now.iter().map(|it| (&*it.0, &*it.1))));
        let mut change =
            |path: &str, bytes: Option<&[u8]>| change(path, bytes).map_err(Error::during(action));
        if !new.is_empty() {
            // So that a publication which is cut short leaves no file that a later one would miss.
            let coming = listing(&mut new.iter().map(|(name, _)| (&**name, "unsure")));
            change(LISTING, Some(format!("{listed}{coming}").as_bytes()))?;
        }
        for (name, _) in &new {
            change(&format!("{FOLDER}/{name}"), Some(&self.require(name)?))?;
        }
        for name in before.keys().filter(|name| !is_kept(name) && self.path_of(name).is_some()) {
            change(&format!("{FOLDER}/{name}"), None)?;
        }
        if new.is_empty() && listed == last {
            Ok(())
        } else {
            change(LISTING, Some(last.as_bytes()))
        }
    }
}
