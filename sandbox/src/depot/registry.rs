//! Pulling from a registry, with no engine.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::time::Duration;

use benchproof_images::{Config, Digest, MAX_LAYER_BYTES};
use futures_util::StreamExt;
use oci_client::client::{BlobResponse, ClientConfig, ClientProtocol};
use oci_client::manifest::{ImageIndexEntry, OciDescriptor, OciImageManifest, OciManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};

use super::{DOWNLOADS, Depot, can_run, login_for, own_platform};
use crate::docker::missing;
use crate::error::Cause;
use crate::image::bare;
use crate::runtime::{self, BlockingReader};
use crate::{Error, Image, Result};

const MAX_CONFIG_BYTES: u64 = 4 << 20;
const SILENCE_LIMIT: Duration = Duration::from_secs(60);

struct Registry {
    client: Client,
    reference: Reference,
    login: RegistryAuth,
    runtime: tokio::runtime::Handle,
}

impl Depot {
    /// Of an index, it takes `platform`; or else this machine's, or one that it can emulate.
    pub(crate) fn pull(&self, name: &str, platform: Option<&str>) -> Result<Image> {
        let failed = |error: Cause| match error.downcast::<Error>() {
            Ok(error) => *error,
            Err(error) => {
                let causes = std::iter::successors(Some(&*error as &dyn std::error::Error), |it| {
                    it.source()
                });
                missing(name, Vec::from_iter(causes.map(ToString::to_string)).join(": "))
            }
        };
        let (registry, _turn) = (Registry::of(name).map_err(failed)?, self.turn());
        let (manifest, digest) = registry.manifest(name, platform).map_err(failed)?;
        let config = registry.config(&manifest.config).map_err(failed)?;
        if platform.is_none() && !can_run(&config.platform) {
            return Err(Error::Platform {
                name: name.into(),
                image: config.platform,
                engine: own_platform(),
            });
        }
        let (mut writer, meter) = (self.writer()?, self.meter());
        let mut wanted = Vec::from_iter(manifest.layers.iter().zip(&config.layers));
        wanted.retain(|(_, layer)| !writer.shelf().has_layer(**layer));
        let size = |blob: &OciDescriptor| blob.size.unsigned_abs().min(MAX_LAYER_BYTES);
        let (mut done, total) = (0, wanted.iter().map(|(blob, _)| size(blob)).sum());
        for (blob, layer) in wanted {
            let path =
                self.home()?.join(DOWNLOADS).join(blob.digest.parse::<Digest>()?.to_string());
            let file = registry
                .download(blob, size(blob), &path, &|have| meter(done + have, total))
                .map_err(failed)?;
            let added = writer.add_layer(&file);
            // Also if it is unsound, so that the next pull does not go on from it.
            drop(fs::remove_file(&path));
            if added? != *layer {
                return Err(missing(name, format!("the registry sent another layer for {layer}")));
            }
            done += size(blob);
        }
        writer.add_config(&config)?;
        Ok(Image::of(name, &config, Some(bare(&digest))))
    }
}

impl Registry {
    fn of(name: &str) -> Result<Self, Cause> {
        let reference: Reference = name.parse()?;
        // As with Docker, only this machine is spoken to without TLS.
        let host = reference.registry().split(':').next().unwrap_or_default();
        let is_local = host == "localhost"
            || host.parse::<std::net::Ipv4Addr>().is_ok_and(|it| it.is_loopback());
        let plain = Vec::from_iter(is_local.then(|| reference.registry().to_owned()));
        // It fails only if there is one already.
        #[allow(deprecated, reason = "ring builds without CMake")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = Client::try_from(ClientConfig {
            protocol: ClientProtocol::HttpsExcept(plain),
            read_timeout: Some(SILENCE_LIMIT),
            connect_timeout: Some(SILENCE_LIMIT),
            ..ClientConfig::default()
        })?;
        let login = login_for(&reference)
            .map_or(RegistryAuth::Anonymous, |(name, it)| RegistryAuth::Basic(name, it));
        Ok(Self { client, reference, login, runtime: runtime::handle()? })
    }

    /// With the digest that the name stands for, which may be an index's.
    fn manifest(
        &self,
        name: &str,
        wanted: Option<&str>,
    ) -> Result<(OciImageManifest, String), Cause> {
        let pull =
            |reference| self.runtime.block_on(self.client.pull_manifest(reference, &self.login));
        let (index, digest) = match pull(&self.reference)? {
            (OciManifest::Image(manifest), digest) => return Ok((manifest, digest)),
            (OciManifest::ImageIndex(index), digest) => (index, digest),
        };
        let platform = |it: &ImageIndexEntry| {
            it.platform.as_ref().map(|it| format!("{}/{}", it.os, it.architecture))
        };
        let offered = Vec::from_iter(
            index.manifests.iter().filter_map(|it| Some((platform(it)?, &it.digest))),
        );
        let best = wanted.map_or_else(own_platform, String::from);
        let chosen = offered
            .iter()
            .find(|it| it.0 == best)
            .or(offered.iter().find(|it| wanted.is_none() && can_run(&it.0)));
        let Some((_, chosen)) = chosen else {
            let image = Vec::from_iter(
                offered.iter().map(|it| &*it.0).filter(|it| !it.contains("unknown")),
            )
            .join(", ");
            return Err(Error::Platform { name: name.into(), image, engine: best }.into());
        };
        match pull(&self.reference.clone_with_digest(chosen.to_string()))?.0 {
            OciManifest::Image(manifest) => Ok((manifest, digest)),
            OciManifest::ImageIndex(_) => Err("its index leads to another index".into()),
        }
    }

    fn config(&self, blob: &OciDescriptor) -> Result<Config, Cause> {
        let stream = self.runtime.block_on(self.client.pull_blob_stream(&self.reference, blob))?;
        let mut bytes = Vec::new();
        BlockingReader::new(&self.runtime, stream)
            .take(MAX_CONFIG_BYTES)
            .read_to_end(&mut bytes)?;
        Ok(Config::parse(bytes)?)
    }

    /// Goes on from what the file holds, and tries again for as long as it makes headway.
    fn download(
        &self,
        blob: &OciDescriptor,
        size: u64,
        path: &std::path::Path,
        progress: &dyn Fn(u64),
    ) -> Result<File, Cause> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        file.lock()?;
        while let have = file.metadata()?.len()
            && have < size
        {
            let fetched = self.runtime.block_on(async {
                let (mut stream, mut at) = match self
                    .client
                    .pull_blob_stream_partial(&self.reference, blob, have, None)
                    .await?
                {
                    BlobResponse::Partial(stream) => (stream, have),
                    BlobResponse::Full(stream) => file.set_len(0).map(|()| (stream, 0))?,
                };
                while let Some(bytes) = stream.next().await.filter(|_| at < size).transpose()? {
                    file.write_all(&bytes)?;
                    at += bytes.len() as u64;
                    progress(at);
                }
                Ok::<_, Cause>(())
            });
            if file.metadata()?.len() <= have {
                return Err(fetched
                    .err()
                    .unwrap_or(io::Error::from(io::ErrorKind::UnexpectedEof).into()));
            }
        }
        Ok(file.rewind().map(|()| file)?)
    }
}
