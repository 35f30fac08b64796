//! A folder of images. Its files are the same on disk, on a hub and in a public copy.
//!
//! `DIGEST.config` is an image's configuration, `DIGEST.layer` says how to make a layer's tar, and
//! `ID.pack` holds objects. Each is written after all that it names.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use benchproof_objects::Id;
use benchproof_store::durable;
use serde::{Deserialize, Serialize};

use crate::{Config, Digest, Error, FOLDER, Result};

pub(crate) const CONFIG: &str = ".config";
pub(crate) const LAYER: &str = ".layer";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shelf {
    pub(crate) folder: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LayerFile {
    /// Of the tar.
    pub(crate) size: u64,
    /// Objects that list the tar's parts, in order.
    pub(crate) plan: Vec<Id>,
    /// Those that hold the plan and the parts.
    pub(crate) packs: Vec<Id>,
}

impl LayerFile {
    pub(crate) fn parse(digest: Digest, bytes: &[u8]) -> Result<Self> {
        serde_json::from_slice(bytes).map_err(|it| Error::invalid(format!("{digest}{LAYER}"), it))
    }
}

impl Shelf {
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// A store's images that are served and published.
    pub fn shared_in(store: &Path) -> Self {
        Self::at(store.join(FOLDER))
    }

    /// Its others.
    pub fn private_in(store: &Path) -> Self {
        Self::at(store.join("withheld").join(FOLDER))
    }

    pub fn exists(&self) -> bool {
        self.folder.is_dir()
    }

    /// When a file was last added or deleted.
    pub fn changed(&self) -> Option<std::time::SystemTime> {
        self.folder.metadata().and_then(|it| it.modified()).ok()
    }

    /// Sorted.
    pub fn images(&self) -> Result<Vec<Digest>> {
        self.digests(CONFIG)
    }

    pub fn config(&self, digest: Digest) -> Result<Option<Config>> {
        let bytes = self.read(&format!("{digest}{CONFIG}"))?;
        bytes.map(|bytes| checked_config(digest, bytes)).transpose()
    }

    pub fn has_layer(&self, digest: Digest) -> bool {
        self.folder.join(format!("{digest}{LAYER}")).exists()
    }

    pub(crate) fn layer(&self, digest: Digest) -> Result<LayerFile> {
        LayerFile::parse(digest, &self.require(&format!("{digest}{LAYER}"))?)
    }

    pub(crate) fn put_layer(&self, digest: Digest, layer: &LayerFile) -> Result<()> {
        let bytes = serde_json::to_vec(layer).map_err(|it| Error::invalid("a layer", it))?;
        self.write(&format!("{digest}{LAYER}"), &bytes)
    }

    pub(crate) fn put_config(&self, config: &Config) -> Result<()> {
        match config.layers.iter().find(|layer| !self.has_layer(**layer)) {
            Some(layer) => Err(Error::Missing(format!("the layer {layer}"))),
            None => self.write(&format!("{}{CONFIG}", config.digest), &config.bytes),
        }
    }

    pub(crate) fn names(&self) -> Result<Vec<String>> {
        let listing = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing.and_then(Iterator::collect::<io::Result<Vec<_>>>),
        };
        let listing = listing.map_err(Error::during(format!("list {}", self.folder.display())))?;
        let mut names = Vec::from_iter(listing.iter().flat_map(|it| it.file_name().into_string()));
        names.sort();
        Ok(names)
    }

    pub(crate) fn digests(&self, suffix: &str) -> Result<Vec<Digest>> {
        Ok(self.names()?.iter().filter_map(|it| it.strip_suffix(suffix)?.parse().ok()).collect())
    }

    pub(crate) fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let path = self.folder.join(name);
        match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(Error::during(format!("read {}", path.display()))),
        }
    }

    pub(crate) fn require(&self, name: &str) -> Result<Vec<u8>> {
        self.read(name)?.ok_or_else(|| Error::Missing(self.folder.join(name).display().to_string()))
    }

    pub(crate) fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        Ok(durable::write(&self.folder.join(name), bytes)?)
    }

    pub(crate) fn delete(&self, name: &str) -> Result<()> {
        match fs::remove_file(self.folder.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.map_err(Error::during(format!("delete {name}"))),
        }
    }

    /// Makes the folder if it is new. Nothing in it is deleted until the result is dropped.
    pub(crate) fn hold(&self) -> Result<Option<File>> {
        if !self.exists() {
            durable::create_folder(&self.folder)?;
            #[cfg(unix)]
            fs::set_permissions(&self.folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))
                .map_err(Error::during("restrict the folder of images"))?;
        }
        self.locked(File::lock_shared)
    }

    /// The lock is on the folder itself, which Windows cannot open.
    pub(crate) fn locked(&self, lock: fn(&File) -> io::Result<()>) -> Result<Option<File>> {
        let take = || File::open(&self.folder).and_then(|folder| lock(&folder).map(|()| folder));
        let taken = cfg!(unix).then(take).transpose();
        taken.map_err(Error::during(format!("lock {}", self.folder.display())))
    }
}

pub(crate) fn checked_config(digest: Digest, bytes: Vec<u8>) -> Result<Config> {
    match Digest::of(&bytes) == digest {
        true => Config::parse(bytes),
        false => Err(Error::invalid(format!("{digest}{CONFIG}"), "it has another digest")),
    }
}
