//! Pinning and pulling images.

use benchproof_formats::task::docker_health;
use bollard::auth::DockerCredentials;
use bollard::models::{ImageConfig, ImageInspect};
use bollard::query_parameters::CreateImageOptions;
use futures_util::TryStreamExt;

use super::{Engine, archive, status_of};
use crate::depot::{NOT_SHARED, login_for};
use crate::image::{bare, check_name, repository};
use crate::{Error, Image, Result, Startup};

pub(crate) fn missing(name: &str, reason: impl ToString) -> Error {
    Error::MissingImage { name: name.to_owned(), reason: reason.to_string() }
}

fn platform(os: Option<String>, architecture: Option<String>) -> String {
    format!("{}/{}", os.unwrap_or_default(), architecture.unwrap_or_default())
}

fn credentials(reference: &str) -> Option<DockerCredentials> {
    let (username, password) = login_for(&reference.parse().ok()?)?;
    Some(DockerCredentials {
        username: Some(username),
        password: Some(password),
        ..Default::default()
    })
}

impl Engine {
    pub(super) fn inspect(&self, name: &str) -> Result<Option<ImageInspect>> {
        check_name(name)?;
        match self.runtime.block_on(self.client.inspect_image(name)) {
            Err(error) if status_of(&error) == Some(404) => Ok(None),
            found => found.map(Some).map_err(Error::during(format!("inspect the image {name}"))),
        }
    }

    pub(super) fn describe(&self, name: &str, found: ImageInspect) -> Result<Image> {
        let id = found.id.unwrap_or_default();
        // With containerd's image store, which gives a descriptor, an id is a manifest's digest.
        let config = match found.descriptor {
            Some(_) => self.depot.remembering(&bare(&id), || archive::config_digest(self, &id))?,
            None => bare(&id),
        };
        let digests = found.repo_digests.unwrap_or_default();
        let registry_digest = (digests.iter().filter_map(|reference| reference.split_once('@')))
            .filter(|(place, _)| repository(place) == repository(name))
            .map(|(_, digest)| bare(digest))
            .max_by_key(|digest| name.ends_with(digest));
        let layers = found.root_fs.and_then(|root| root.layers).unwrap_or_default();
        Ok(Image {
            name: name.to_owned(),
            platform: platform(found.os, found.architecture),
            config,
            layers: layers.iter().map(|layer| bare(layer)).collect(),
            registry_digest,
        })
    }

    /// Exactly the pinned image, whatever its name stands for now.
    pub(super) fn obtain(&self, image: &Image) -> Result<ImageInspect> {
        if let Some(found) = self.inspect(&format!("sha256:{}", image.config))? {
            return Ok(found);
        }
        // With containerd's image store, an image is found only by some name.
        let ours = format!("localhost/benchproof-image:{:.32}", image.config);
        let names = [Some(ours.clone()), image.by_digest(), Some(image.name.clone())];
        let find = || -> Result<_> {
            for name in names.iter().flatten() {
                if let Some(found) = self.inspect(name)?
                    && self.describe(name, found.clone())?.config == image.config
                {
                    return Ok(Some(found));
                }
            }
            Ok(None)
        };
        if let Some(found) = find()? {
            return Ok(found);
        } else if let Some(shelved) = self.depot.obtain(image)? {
            archive::load_shelved(self, ours, shelved)?;
            return find()?.ok_or_else(|| missing(&image.name, "the engine did not keep it"));
        }
        let found = match image.by_digest() {
            Some(reference) => match self.inspect(&reference)? {
                Some(found) => Ok(found),
                None => (self.check_platform(&image.name, vec![image.platform.clone()]))
                    .and_then(|()| self.pull(&reference)),
            },
            None => Err(missing(&image.name, NOT_SHARED)),
        };
        let found = match found {
            Ok(found) => found,
            Err(error) => self.inspect(&image.name)?.ok_or(error)?,
        };
        let config = self.describe(&image.name, found.clone())?.config;
        if config != image.config {
            let (name, pinned) = (image.name.clone(), image.config.clone());
            return Err(Error::MovedImage { name, pinned, found: config });
        }
        Ok(found)
    }

    fn check_platform(&self, name: &str, offered: Vec<String>) -> Result<()> {
        let version = self.call("ask the engine for its platform", self.client.version())?;
        let engine = platform(version.os, version.arch);
        if offered.is_empty() || offered.contains(&engine) {
            return Ok(());
        }
        Err(Error::Platform { name: name.to_owned(), image: offered.join(", "), engine })
    }

    pub(super) fn pull_by_name(&self, name: &str) -> Result<ImageInspect> {
        // Without a tag, the engine would pull every tag.
        let reference = crate::image::with_tag(name);
        let listed = self
            .runtime
            .block_on(self.client.inspect_registry_image(&reference, credentials(&reference)));
        let offered = listed.map_err(|error| missing(name, error))?.platforms.into_iter();
        self.check_platform(name, offered.map(|it| platform(it.os, it.architecture)).collect())?;
        self.pull(&reference)
    }

    fn pull(&self, reference: &str) -> Result<ImageInspect> {
        let options =
            CreateImageOptions { from_image: Some(reference.to_owned()), ..Default::default() };
        let progress = self.client.create_image(Some(options), None, credentials(reference));
        (self.runtime.block_on(progress.try_for_each(|_| async { Ok(()) })))
            .map_err(|error| missing(reference, error))?;
        self.inspect(reference)?.ok_or_else(|| missing(reference, "the pull left no image"))
    }
}

/// With Docker's defaults for a health check.
pub(crate) fn startup(config: ImageConfig) -> Startup {
    let health = config.healthcheck.and_then(|it| {
        let millis = |nanos: Option<i64>, usual| {
            nanos.filter(|it| *it > 0).map_or(usual, |it| it.unsigned_abs() / 1_000_000)
        };
        let times =
            [millis(it.interval, 30_000), millis(it.timeout, 30_000), millis(it.start_period, 0)];
        docker_health(
            &it.test?,
            times,
            it.retries.filter(|it| *it > 0).map_or(3, i64::unsigned_abs),
        )
    });
    let port = |port: String| port.strip_suffix("/tcp")?.parse().ok();
    Startup {
        entrypoint: config.entrypoint.unwrap_or_default(),
        command: config.cmd.unwrap_or_default(),
        user: config.user.filter(|it| !it.is_empty()),
        workdir: config.working_dir.filter(|it| !it.is_empty()),
        ports: config.exposed_ports.into_iter().flatten().filter_map(port).collect(),
        health,
    }
}
