//! The archives of `docker save`, and OCI's.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read, Write};

use serde_json::{Value, json};
use tar::{Builder, Header};

use crate::config::MAX_JSON_BYTES;
use crate::splitting::decompressed;
use crate::{Config, Digest, Error, Result, Shelf, ShelfWriter};

const MAX_TEXTS_BYTES: usize = 64 << 20;
/// containerd's, which is whole, and then OCI's, which may be only a tag.
const NAME_KEYS: [&str; 2] = ["io.containerd.image.name", "org.opencontainers.image.ref.name"];

#[derive(Clone, Debug)]
pub struct Named {
    /// Such as `python:3.12`.
    pub names: Vec<String>,
    pub config: Config,
}

fn invalid(reason: impl ToString) -> Error {
    Error::invalid("the archive of images", reason)
}

fn digest_in(path: &str) -> Option<Digest> {
    path.rsplit('/').next()?.trim_end_matches(".json").parse().ok()
}

impl ShelfWriter {
    /// Reads it once, in whatever order its members come. Gives the images that it holds whole.
    pub fn add_archive(&mut self, archive: impl Read) -> Result<Vec<Named>> {
        let mut archive = tar::Archive::new(decompressed(archive).map_err(invalid)?);
        let (mut texts, mut bytes) = (BTreeMap::new(), 0);
        for entry in archive.entries().map_err(invalid)? {
            let mut entry = entry.map_err(invalid)?;
            let path =
                String::from_utf8_lossy(&entry.path_bytes()).trim_start_matches("./").to_owned();
            let is_known = digest_in(&path).is_some_and(|it| self.shelf.has_layer(it));
            if entry.size() == 0 || is_known {
                continue;
            }
            let mut start = Vec::new();
            (&mut entry).take(MAX_JSON_BYTES).read_to_end(&mut start).map_err(invalid)?;
            if serde_json::from_slice::<serde::de::IgnoredAny>(&start).is_err() {
                self.add_layer((&start[..]).chain(entry))?;
                continue;
            }
            bytes += start.len() + path.len();
            if bytes > MAX_TEXTS_BYTES {
                return Err(invalid("its JSON is past the limit of 64 MiB"));
            }
            texts.insert(path, start);
        }
        let (names, mut images) = (names_in(&texts), Vec::new());
        let mut fault = invalid("it holds no whole image");
        for text in texts.into_values().filter(|text| is_config(text)) {
            let Ok(config) = Config::parse(text).map_err(|error| fault = error) else { continue };
            if config.layers.iter().all(|layer| self.shelf.has_layer(*layer)) {
                self.add_config(&config)?;
                let own = names.iter().filter(|(digest, _)| *digest == config.digest);
                images.push(Named { names: own.map(|(_, name)| name.clone()).collect(), config });
            }
        }
        if images.is_empty() { Err(fault) } else { Ok(images) }
    }
}

fn is_config(json: &[u8]) -> bool {
    serde_json::from_slice::<Value>(json).is_ok_and(|it| it.get("rootfs").is_some())
}

fn names_in(texts: &BTreeMap<String, Vec<u8>>) -> BTreeSet<(Digest, String)> {
    let json = |path: &str| -> Value {
        texts.get(path).and_then(|it| serde_json::from_slice(it).ok()).unwrap_or_default()
    };
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let digest = |value: &Value| digest_in(value.as_str()?);
    let blob =
        |named: &Value| digest(&named["digest"]).map(|it| json(&format!("blobs/sha256/{it}")));
    let mut names = BTreeSet::new();
    for image in list(&json("manifest.json")) {
        let tags = list(&image["RepoTags"]).into_iter().filter_map(|it| Some(it.as_str()?.into()));
        names.extend(tags.filter_map(|tag| Some((digest(&image["Config"])?, tag))));
    }
    for top in
        list(&json("index.json")["manifests"]).iter().filter(|_| json("manifest.json").is_null())
    {
        let name = NAME_KEYS.iter().find_map(|key| top["annotations"][key].as_str());
        let (Some(name), Some(top)) = (name, blob(top)) else { continue };
        let platforms = Vec::from_iter(list(&top["manifests"]).iter().filter_map(blob));
        let configs =
            platforms.iter().chain([&top]).filter_map(|it| digest(&it["config"]["digest"]));
        names.extend(configs.map(|config| (config, name.to_owned())));
    }
    names
}

impl Shelf {
    /// Writes images, each from its own shelf, as `docker load` takes them.
    pub fn write_archive(images: &[(Self, Named)], out: impl Write) -> Result<()> {
        let (mut archive, mut written, mut listed) =
            (Builder::new(out), BTreeSet::new(), Vec::new());
        let mut append = |path: &str, size: u64, content: &mut dyn Read| {
            let mut header = Header::new_gnu();
            header.set_mode(0o644);
            header.set_size(size);
            archive
                .append_data(&mut header, path, content)
                .map_err(Error::during("save the images"))
        };
        for (shelf, Named { names, config }) in images {
            for layer in config.layers.iter().filter(|layer| written.insert(**layer)) {
                let mut tar = shelf.tar(*layer)?;
                append(&format!("{layer}.tar"), tar.size, &mut tar)?;
            }
            let path = format!("{}.json", config.digest);
            if written.insert(config.digest) {
                append(&path, config.bytes.len() as u64, &mut &config.bytes[..])?;
            }
            let layers = Vec::from_iter(config.layers.iter().map(|layer| format!("{layer}.tar")));
            listed.push(json!({"Config": path, "RepoTags": names, "Layers": layers}));
        }
        let manifest = Value::from(listed).to_string();
        append("manifest.json", manifest.len() as u64, &mut manifest.as_bytes())?;
        let finished: io::Result<()> = archive.into_inner().and_then(|mut out| out.flush());
        finished.map_err(Error::during("save the images"))
    }
}
