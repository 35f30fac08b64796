//! What has changed between two looks at a session's files.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::path::Path;

use benchproof_formats::layer::{LayerError, LayerPath, RESERVED};
use benchproof_objects::Id;

use super::names::{ImageNames, Names};
use crate::inside::{converse, record};
use crate::{Result, Session};

const MAX_NAMES: u64 = 4_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    bytes: u64,
    /// Of all that changes when the file does.
    digest: Id,
}

/// One look. On an overlay it covers only what is newer than the container.
#[derive(Clone, Default)]
pub struct Scan {
    stamps: BTreeMap<LayerPath, Stamp>,
    names: Names,
    is_pruned: bool,
}

/// A session's files before the agent starts.
pub struct Baseline {
    pub first: Scan,
    /// Reserved folders that are looked into all the same.
    also: Vec<String>,
    /// `None` if every scan is whole.
    image: Option<ImageNames>,
}

/// The paths of a layer that is yet to be read.
#[derive(Clone, Default)]
pub struct Difference {
    /// Each with its size, or `None` if it is deleted.
    pub(super) paths: BTreeMap<LayerPath, Option<u64>>,
    /// Whether the folders above them are part of it.
    pub(super) has_folders: bool,
}

fn reserved() -> Vec<String> {
    RESERVED.iter().map(|path| format!("/{path}")).collect()
}

impl Session {
    /// `also` are absolute paths. `kept` is a file for this image's names.
    pub fn baseline(&self, also: Vec<String>, kept: Option<&Path>) -> Result<Baseline> {
        let first = self.scan("changes", &also)?;
        let image = first.is_pruned.then(|| ImageNames::of(self, &reserved(), kept)).transpose()?;
        Ok(Baseline { first, also, image })
    }

    /// All that is at or below these absolute paths.
    pub fn all_below(&self, paths: &[String]) -> Result<Difference> {
        let found = self.scan("only", paths)?.stamps.into_iter();
        let paths = found.map(|(path, stamp)| (path, Some(stamp.bytes))).collect();
        Ok(Difference { paths, has_folders: false })
    }

    fn scan(&self, mode: &str, named: &[String]) -> Result<Scan> {
        let words = [&["scan".into(), mode.into()], named, &["--".into()], &reserved()].concat();
        converse(&*self.backend, &self.helper(words)?, "find what has changed", |said, _| {
            read(said)
        })
    }
}

fn read(said: &mut dyn Read) -> io::Result<Scan> {
    let is_pruned =
        record::read(said)?.and_then(|mut it| it.next()).is_some_and(|it| it == b"pruned");
    let (mut scan, mut count) = (Scan { is_pruned, ..Scan::default() }, 0);
    while let Some(mut it) = record::read(said)? {
        let (kind, path) = (it.field()?, it.field()?);
        if kind == b"names" {
            scan.names.entry(path).or_default().extend(it.inspect(|_| count += 1));
        } else {
            let path = LayerPath::new(path).map_err(|it| io::Error::other(LayerError::from(it)))?;
            scan.stamps.insert(path, Stamp { bytes: it.parsed()?, digest: Id::of(&it.field()?) });
        }
        if count.max(scan.stamps.len().max(scan.names.len()) as u64) > MAX_NAMES {
            let unit = "names in the folders that changed";
            return Err(io::Error::other(LayerError::PastLimit { limit: MAX_NAMES, unit }));
        }
    }
    Ok(scan)
}

impl Scan {
    /// Has these paths count as changed in any later look, though they stay as they are.
    pub fn forget(&mut self, is_forgotten: impl Fn(&LayerPath) -> bool) {
        self.stamps.retain(|path, _| !is_forgotten(path));
    }

    /// Whether these paths are the same in both.
    pub fn agrees_with(&self, other: &Self, on: impl Fn(&LayerPath) -> bool) -> bool {
        self.stamps.iter().filter(|it| on(it.0)).eq(other.stamps.iter().filter(|it| on(it.0)))
    }
}

impl Baseline {
    pub fn look(&self, session: &Session) -> Result<Scan> {
        session.scan("changes", &self.also)
    }

    pub fn between(&self, before: &Scan, now: &Scan) -> Result<Difference> {
        let changed = now.stamps.iter().filter(|(path, it)| before.stamps.get(*path) != Some(*it));
        let mut paths: BTreeMap<_, _> =
            changed.map(|(path, it)| (path.clone(), Some(it.bytes))).collect();
        let unlisted = now.names.keys().filter(|folder| !before.names.contains_key(*folder));
        let unlisted = BTreeSet::from_iter(unlisted.map(Vec::as_slice));
        let image = self.image.as_ref().filter(|_| !unlisted.is_empty());
        let of_image = image.map(|it| it.within(&unlisted)).transpose()?.unwrap_or_default();
        for (folder, names) in &now.names {
            let earlier = before.names.get(folder).or(of_image.get(folder));
            for name in earlier.into_iter().flat_map(|earlier| earlier.difference(names)) {
                let path = if folder.is_empty() {
                    name.clone()
                } else {
                    [folder, &b"/"[..], name].concat()
                };
                paths.extend(LayerPath::new(path).ok().map(|path| (path, None)));
            }
        }
        Ok(Difference { paths, has_folders: true })
    }
}

impl Difference {
    pub fn retain(&mut self, keep: impl Fn(&LayerPath) -> bool) {
        self.paths.retain(|path, _| keep(path));
    }

    pub fn bytes(&self) -> u64 {
        self.paths.values().flatten().copied().fold(0, u64::saturating_add)
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }
}
