//! What tests have downloaded, in a tree's bulk.
//!
//! `downloads/REQUEST/VARIANT/` holds `head` and the stream `body`. The two names are digests: of
//! the method, address and body, and of the headers that choose among a server's answers. So no
//! header of a request is kept.

use std::io::{self, Read};

use benchproof_formats::scrub::Scrubber;
use benchproof_formats::{Bulk, StreamWriter};
use benchproof_objects::Id;
use serde::{Deserialize, Serialize};

const FOLDER: &str = "downloads";

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Head {
    pub(super) method: String,
    pub(super) url: String,
    pub(super) status: u16,
    pub(super) headers: Vec<(String, String)>,
}

#[derive(Clone)]
pub(super) struct Key {
    request: String,
    variant: String,
}

impl Key {
    pub(super) fn new(method: &str, url: &str, body: &[u8], choices: &[u8]) -> Self {
        let request = Id::of(&[format!("{method} {url}\n").as_bytes(), body].concat());
        Self { request: format!("{FOLDER}/{request}"), variant: Id::of(choices).short() }
    }

    /// The folder of its answer. With `or_any`, another client's will do.
    pub(super) fn find(&self, bulk: &Bulk<'_>, or_any: bool) -> Option<String> {
        let variants = bulk.list(&self.request);
        let variant = variants.get(&*self.variant).or(variants.first().filter(|_| or_any))?;
        Some(format!("{}/{variant}", self.request))
    }

    pub(super) fn write(
        &self,
        bulk: &mut Bulk<'static>,
        head: &Head,
        mut body: impl Read,
    ) -> io::Result<()> {
        let (folder, nothing) = (format!("{}/{}", self.request, self.variant), Scrubber::default());
        let mut stream = StreamWriter::new(bulk, format!("{folder}/body"), &nothing);
        io::copy(&mut body, &mut stream)?;
        let head = serde_json::to_vec(head)?.into();
        stream
            .finish()
            .and_then(|bulk| bulk.add(format!("{folder}/head"), head))
            .map_err(io::Error::other)
    }
}

pub(super) fn head(bulk: &Bulk<'_>, folder: &str) -> io::Result<Head> {
    let bytes = bulk.file(&format!("{folder}/head")).map_err(io::Error::other)?;
    Ok(serde_json::from_slice(&bytes.unwrap_or_default())?)
}

/// Whether it holds one of apt's signed indexes.
pub fn has_apt_index(bulk: &Bulk<'_>) -> bool {
    let is_index = |folder: String| head(bulk, &folder).is_ok_and(|it| it.url.ends_with("Release"));
    bulk.list(FOLDER).into_iter().map(|request| format!("{FOLDER}/{request}")).any(|request| {
        bulk.list(&request).first().is_some_and(|variant| is_index(format!("{request}/{variant}")))
    })
}
