#[cfg(target_os = "linux")]
use benchproof_images::Config;
use benchproof_images::Digest;

use crate::{Error, Result};

/// An image, pinned by its content. Digests are SHA-256, in bare lower-case hex.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// The name that it was pinned under, such as `python:3.12`.
    pub name: String,
    /// Such as `linux/amd64`.
    pub platform: String,
    pub config: String,
    /// Of the uncompressed layers, bottom first.
    pub layers: Vec<String>,
    /// Of the manifest in the registry that `name` points to, if it came from one.
    pub registry_digest: Option<String>,
}

/// What an image's configuration says to run.
#[derive(Clone, Debug, Default)]
pub struct Startup {
    pub(crate) entrypoint: Vec<String>,
    pub(crate) command: Vec<String>,
    pub(crate) user: Option<String>,
    pub(crate) workdir: Option<String>,
    pub(crate) ports: Vec<u16>,
    pub(crate) health: Option<benchproof_rules::records::Health>,
}

impl Startup {
    #[cfg(target_os = "linux")]
    pub(crate) fn of(config: &Config) -> Result<Self> {
        let settings: Option<_> = serde_json::from_value(config.settings.clone())
            .map_err(Error::during("read the image's configuration"))?;
        Ok(crate::docker::startup(settings.unwrap_or_default()))
    }
}

impl Image {
    #[cfg(target_os = "linux")]
    pub(crate) fn of(name: &str, config: &Config, registry_digest: Option<String>) -> Self {
        Self {
            name: name.to_owned(),
            platform: config.platform.clone(),
            config: config.digest.to_string(),
            layers: config.layers.iter().map(Digest::to_string).collect(),
            registry_digest,
        }
    }

    pub fn digest(&self) -> Result<Digest> {
        Ok(self.config.parse()?)
    }

    /// The reference that a registry can answer with no other image.
    pub(crate) fn by_digest(&self) -> Option<String> {
        let digest = self.registry_digest.as_ref()?;
        Some(format!("{}@sha256:{digest}", without_tag(&self.name)))
    }
}

pub(crate) fn bare(digest: &str) -> String {
    digest.trim_start_matches("sha256:").to_owned()
}

pub(crate) fn with_tag(name: &str) -> String {
    let has_tag = name.rsplit('/').next().is_some_and(|last| last.contains(':'));
    if has_tag { name.to_owned() } else { format!("{name}:latest") }
}

fn without_tag(name: &str) -> &str {
    let name = name.split_once('@').map_or(name, |(name, _)| name);
    name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(name, |(name, _)| name)
}

/// A name without its tag, in the short form that the engine reports.
pub(crate) fn repository(name: &str) -> &str {
    without_tag(name).trim_start_matches("docker.io/").trim_start_matches("library/")
}

/// A name becomes part of a URL, in which it must stay a name.
pub(crate) fn check_name(name: &str) -> Result<()> {
    let is_plain = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-:@".contains(letter))
    };
    if name.split('/').all(is_plain) {
        return Ok(());
    }
    let reason = "it is not of the form registry/name:tag";
    Err(Error::BadRequest { what: "the image name", value: name.to_owned(), reason })
}
