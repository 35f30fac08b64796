//! The images that this machine has with no engine, and the places that others can come from.
//!
//! In its home, `shelf/` has the images, `names/` what each name stands for, `downloads/` the
//! unfinished layers of a pull, `unpacked/` layers as folders, and `engine/` what an engine's ids
//! have turned out to mean.

mod login;
#[cfg(target_os = "linux")]
mod names;
#[cfg(target_os = "linux")]
mod platform;
#[cfg(target_os = "linux")]
mod registry;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use benchproof_images::{Config, Digest, Shelf};
use benchproof_store::durable;
use benchproof_verifier::ReadFiles;
pub(crate) use login::login_for;
#[cfg(target_os = "linux")]
pub(crate) use platform::{can_run, own_platform};
use serde::{Deserialize, Serialize};

use crate::forward::locked;
use crate::{Error, Image, Result};

pub(crate) const NOT_SHARED: &str = "it is in no registry, and not shared where you look. Its operator can \
    run `image share`, or give you the archive of `image save` for `image load`";
const DOWNLOADS: &str = "downloads";

/// Shows one download. It is told how many bytes are done, and how many there are.
pub type Meter = Box<dyn Fn(u64, u64) + Sync>;

#[derive(Default)]
pub struct Depot {
    home: Option<PathBuf>,
    /// Those of the user's stores, which are read in place.
    shelves: Vec<Shelf>,
    copies: Mutex<Vec<Arc<dyn ReadFiles + Send>>>,
    meter: Option<Box<dyn Fn() -> Meter + Send + Sync>>,
    turn: Mutex<()>,
}

#[derive(Serialize, Deserialize)]
struct Name {
    config: Digest,
    registry_digest: Option<String>,
}

impl Depot {
    /// `home` is a folder of its own, which may not exist yet.
    pub fn new(
        home: Option<PathBuf>,
        shelves: Vec<Shelf>,
        meter: impl Fn() -> Meter + Send + Sync + 'static,
    ) -> Self {
        Self { home, shelves, meter: Some(Box::new(meter)), ..Self::default() }
    }

    /// A hub or a public copy, which is asked before those that were added earlier.
    pub fn also_from(&self, copy: Arc<dyn ReadFiles + Send>) {
        locked(&self.copies).insert(0, copy);
    }

    pub(crate) fn home(&self) -> Result<&Path> {
        self.home.as_deref().ok_or_else(|| Error::during("keep an image")("set BENCHPROOF_HOME"))
    }

    fn own(&self) -> Result<Shelf> {
        Ok(Shelf::at(self.home()?.join("shelf")))
    }

    /// So that workers who need the same image fetch and unpack it once.
    pub(crate) fn turn(&self) -> MutexGuard<'_, ()> {
        locked(&self.turn)
    }

    fn meter(&self) -> Meter {
        self.meter.as_ref().map_or_else(|| Box::new(|_, _| {}) as Meter, |meter| meter())
    }

    /// On this machine's disk.
    pub(crate) fn find(&self, image: Digest) -> Result<Option<(Shelf, Config)>> {
        for shelf in self.shelves.iter().cloned().chain(self.own()) {
            if let Some(config) = shelf.config(image)? {
                return Ok(Some((shelf, config)));
            }
        }
        Ok(None)
    }

    /// Likewise, or else from a hub or a public copy.
    pub(crate) fn obtain(&self, image: &Image) -> Result<Option<(Shelf, Config)>> {
        let (digest, copies) = (image.digest()?, locked(&self.copies).clone());
        if let Some(found) = self.find(digest)? {
            return Ok(Some(found));
        }
        let (_turn, mut failure) = (self.turn(), None);
        for copy in copies {
            match self.own()?.fetch(&*copy, digest, &*self.meter()) {
                Ok(Some(config)) => return Ok(Some((self.own()?, config))),
                Ok(None) => {}
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        // Its registry may still have it.
        failure
            .filter(|_| image.registry_digest.is_none())
            .map_or(Ok(None), |error| Err(error.into()))
    }

    /// The configuration's digest for an engine's id, which `learn` is asked for only once.
    pub(crate) fn remembering(
        &self,
        id: &str,
        learn: impl FnOnce() -> Result<String>,
    ) -> Result<String> {
        let file = self
            .home()
            .ok()
            .zip(id.parse::<Digest>().ok())
            .map(|(home, id)| home.join(format!("engine/{id}")));
        if let Some(known) = file.as_ref().and_then(|file| fs::read_to_string(file).ok()) {
            return Ok(known);
        }
        // If it cannot be kept, it is learnt again.
        learn().inspect(|digest| drop(file.map(|file| keep(&file, digest.as_bytes()))))
    }

    /// Removes the unpacked layers that have been unused for so long, and says what went. With no
    /// time at all, the images that were fetched by their digest go too.
    pub fn reclaim(&self, unused_for: Duration) -> Result<Vec<String>> {
        let Ok(home) = self.home() else { return Ok(Vec::new()) };
        #[cfg(target_os = "linux")]
        let layers = crate::builtin::remove_unused(home, unused_for);
        #[cfg(not(target_os = "linux"))]
        let layers = 0;
        let mut fetched = Vec::new();
        if unused_for.is_zero() {
            let names = fs::read_dir(home.join("names")).into_iter().flatten().flatten();
            let named = Vec::from_iter(names.filter_map(|it| Some(read_name(it.path())?.config)));
            fetched.extend(self.own()?.images()?.into_iter().filter(|it| !named.contains(it)));
            self.own()?.remove(&fetched, false)?;
            drop(fs::remove_dir_all(home.join(DOWNLOADS)));
        }
        let counts = [(layers, "unpacked layer"), (fetched.len() as u64, "fetched image")];
        Ok(counts
            .into_iter()
            .filter(|it| it.0 > 0)
            .map(|(n, what)| benchproof_formats::count(n, what))
            .collect())
    }
}

fn read_name(file: PathBuf) -> Option<Name> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}

fn keep(file: &Path, bytes: &[u8]) -> benchproof_objects::Result<()> {
    durable::create_folder(file.parent().unwrap_or(file)).and_then(|()| durable::write(file, bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_engines_id_is_looked_into_once_by_any_process() {
        let (home, id) = (tempfile::tempdir().unwrap(), Digest::of(b"manifest").to_string());
        let depot = || Depot { home: Some(home.path().into()), ..Depot::default() };
        assert_eq!(depot().remembering(&id, || Ok("config".into())).unwrap(), "config");
        assert_eq!(depot().remembering(&id, || Ok("exported again".into())).unwrap(), "config");
    }
}
