use benchproof_objects::{Link, Tree};
use serde::{Deserialize, Serialize};

use super::node;

/// The file system that code runs in. Never just a tag.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Image {
    pub source: ImageSource,
}

node!(Image, "image");

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum ImageSource {
    Pinned(PinnedImage),
    /// The host's own programs, after this folder's `setup.sh` has run.
    Host {
        environment: Link<Tree>,
    },
}

/// An OCI image. Digests are spelled as OCI spells them: `sha256:` and hex.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinnedImage {
    /// What it was called when it was pinned; only for messages.
    pub name: String,
    /// Such as `linux/amd64`.
    pub platform: String,
    pub config: String,
    /// Digests of the unpacked layers, lowest first.
    pub layers: Vec<String>,
    /// `repository@sha256:...`, by which it can be pulled.
    pub registry_digest: Option<String>,
}

impl Image {
    pub fn pinned(&self) -> Option<&PinnedImage> {
        match &self.source {
            ImageSource::Pinned(image) => Some(image),
            ImageSource::Host { .. } => None,
        }
    }
}

impl PinnedImage {
    /// Names and registry digests differ between copies of one image, so they play no part.
    pub fn has_same_content(&self, other: &Self) -> bool {
        self.platform == other.platform
            && self.config == other.config
            && self.layers == other.layers
    }
}
