use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest as _, Sha256};

use crate::{Error, Result};

pub(crate) const MAX_JSON_BYTES: u64 = 4 << 20;
const MAX_LAYERS: usize = 256;

/// A SHA-256. It is shown as bare hex, and read with or without `sha256:`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

impl FromStr for Digest {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bytes = hex::FromHex::from_hex(text.strip_prefix("sha256:").unwrap_or(text));
        bytes.map(Self).map_err(|_| Error::invalid(format!("{text:.80}"), "it is no SHA-256"))
    }
}

impl TryFrom<String> for Digest {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        format!("sha256:{digest}")
    }
}

/// An image's configuration, which names the image.
#[derive(Clone, Debug)]
pub struct Config {
    pub digest: Digest,
    /// Such as `linux/amd64`.
    pub platform: String,
    /// Of their tars, bottom first.
    pub layers: Vec<Digest>,
    /// Its variables, user, entrypoint and so on.
    pub settings: Value,
    pub(crate) bytes: Vec<u8>,
}

impl Config {
    pub fn parse(bytes: Vec<u8>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Fields {
            os: String,
            architecture: String,
            #[serde(default)]
            config: Value,
            rootfs: Layers,
        }
        #[derive(Deserialize)]
        struct Layers {
            diff_ids: Vec<Digest>,
        }

        let invalid = |reason: String| Error::invalid("an image's configuration", reason);
        let Fields { os, architecture, config, rootfs } =
            serde_json::from_slice(&bytes).map_err(|error| invalid(error.to_string()))?;
        if !(1..=MAX_LAYERS).contains(&rootfs.diff_ids.len()) {
            return Err(invalid(format!("it must have from 1 to {MAX_LAYERS} layers")));
        }
        let (digest, platform) = (Digest::of(&bytes), format!("{os}/{architecture}"));
        Ok(Self { digest, platform, layers: rootfs.diff_ids, settings: config, bytes })
    }

    /// Each is `NAME=VALUE`.
    pub fn variables(&self) -> Vec<String> {
        let all = self.settings["Env"].as_array().into_iter().flatten();
        all.filter_map(|it| it.as_str().map(String::from)).collect()
    }

    /// `None` if it is absent or empty.
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.settings[name].as_str().filter(|it| !it.is_empty())
    }
}
