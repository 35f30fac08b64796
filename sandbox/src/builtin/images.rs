//! Where the built-in sandbox gets its images.

use std::io::Write;
use std::process::Command;
use std::sync::Arc;

use benchproof_formats::task::Build;
use benchproof_images::{Config, Named, Recipe, Shelf};
use benchproof_objects::Files;
use benchproof_store::FilesIo;

use super::Builtin;
use crate::depot::{NOT_SHARED, can_run, own_platform};
use crate::docker::{Engine, missing};
use crate::image::check_name;
use crate::{Error, Image, Result, Sandbox};

impl Builtin {
    fn engine(&self) -> Option<Engine> {
        Engine::connect(Arc::clone(&self.depot)).ok()
    }

    /// From a shelf, a hub or a public copy; or else from an engine that has it, or its registry.
    fn shelved(&self, image: &Image) -> Result<(Shelf, Config)> {
        if let Some(found) = self.depot.obtain(image)? {
            return Ok(found);
        }
        let digest = image.digest()?;
        let has_it =
            |engine: &Engine| engine.find(&format!("sha256:{digest}")).is_ok_and(|it| it.is_some());
        if let Some(engine) = self.engine().filter(has_it) {
            engine.shelve(image, &mut self.depot.writer()?)?;
        } else if let Some(reference) = image.by_digest() {
            self.depot.pull(&reference, Some(&image.platform))?;
        }
        self.depot.find(digest)?.ok_or_else(|| missing(&image.name, NOT_SHARED))
    }

    pub(super) fn obtain(&self, image: &Image) -> Result<(Shelf, Config)> {
        if !can_run(&image.platform) {
            let (name, image) = (image.name.clone(), image.platform.clone());
            return Err(Error::Platform { name, image, engine: own_platform() });
        }
        self.shelved(image)
    }

    pub(super) fn pin_image(&self, name: &str) -> Result<Image> {
        check_name(name)?;
        if let Some(image) = self.depot.named(name)? {
            return Ok(image);
        }
        // An engine's tag may move, so it is asked each time.
        if let Some((engine, Some(image))) =
            self.engine().map(|it| it.find(name).map(|found| (it, found))).transpose()?
        {
            return engine.shelve(&image, &mut self.depot.writer()?).map(|()| image);
        }
        let image = self.depot.pull(name, None)?;
        self.depot.name(&image).map(|()| image)
    }

    pub(super) fn build_image(&self, name: &str, context: &Files, how: &Build) -> Result<Image> {
        let made = match Recipe::of(context, how) {
            Some(recipe) => {
                let (shelf, base) = self.shelved(&self.pin_image(&recipe.base)?)?;
                let mut writer = self.depot.writer()?;
                writer.add_image(&shelf, &base)?;
                recipe.make(&base, &mut writer)?
            }
            None => None,
        };
        let image = match made {
            Some(config) => Image::of(name, &config, None),
            None => match self.engine() {
                Some(engine) => {
                    let image =
                        engine.find(name)?.map_or_else(|| engine.build(name, context, how), Ok)?;
                    engine.shelve(&image, &mut self.depot.writer()?).map(|()| image)?
                }
                None => self.with_podman(name, context, how)?,
            },
        };
        self.depot.name(&image).map(|()| image)
    }

    fn with_podman(&self, name: &str, context: &Files, how: &Build) -> Result<Image> {
        let action = "build the image with Podman";
        let scratch = tempfile::tempdir().map_err(Error::during(action))?;
        let folder = scratch.path().join("context");
        context.write_folder(&folder).map_err(Error::during(action))?;
        let mut build = Command::new("podman");
        build.args(["build", "--format=docker", "--tag", name]);
        build.arg(format!("--file={}", how.dockerfile.as_deref().unwrap_or("Dockerfile")));
        build.args(how.target.iter().map(|it| format!("--target={it}")));
        build.args(how.args.iter().map(|(name, value)| format!("--build-arg={name}={value}")));
        let mut save = Command::new("podman");
        save.args(["save", "--quiet", "--output", "../image.tar", name]);
        for command in [build.arg("."), &mut save] {
            let done = command.current_dir(&folder).output().map_err(|_| {
                let reason = "its Dockerfile does more than copy files and set variables, so it takes \
                              Docker or Podman, once. Add the task where one is installed, or name a \
                              `docker_image`";
                missing(name, reason)
            })?;
            if !done.status.success() {
                let log = format!("{:.4000}", String::from_utf8_lossy(&done.stderr));
                return Err(Error::Setup { script: "the Dockerfile", log });
            }
        }
        let archive =
            std::fs::File::open(scratch.path().join("image.tar")).map_err(Error::during(action))?;
        let built = self
            .depot
            .load(archive)?
            .pop()
            .ok_or_else(|| missing(name, "the build left no image"))?;
        Ok(Image { name: name.to_owned(), ..built })
    }

    pub(super) fn save_images(&self, images: &[Image], archive: &mut dyn Write) -> Result<()> {
        let mut named = Vec::new();
        for (at, image) in images.iter().enumerate() {
            let (shelf, config) = self.shelved(image)?;
            let is_latest = images[at + 1..].iter().all(|later| later.name != image.name);
            let name = crate::image::with_tag(&image.name);
            let names = Vec::from_iter((is_latest && !name.contains('@')).then_some(name));
            named.push((shelf, Named { names, config }));
        }
        Ok(Shelf::write_archive(&named, archive)?)
    }
}
