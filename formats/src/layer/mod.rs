//! A layer: all that changed in a container, and what was running in it.
//!
//! It lies in a tree's bulk, under `layers/NAME/`. The stream `changes` has a line of JSON for each
//! path, the stream `content` has the files' bytes in that order, and `running` is one JSON text.

mod diff;
mod oci;
mod path;
mod writer;

use std::io::{self, BufRead, BufReader, Read};

use serde::{Deserialize, Serialize};

pub use self::diff::{DIFF_FILE, MAX_DIFFED_BYTES};
pub use self::oci::write_tars;
pub use self::path::{BadLayerPath, LayerPath, RawText};
pub use self::writer::LayerWriter;
use crate::Bulk;

/// Of all the layers of one run together.
pub const MAX_LAYER_BYTES: u64 = 8 << 30;
pub const MAX_CHANGES: usize = 500_000;
const MAX_CHANGES_BYTES: u64 = 128 << 20;
const MAX_LINE_BYTES: u64 = 1 << 20;
const MAX_RUNNING_BYTES: usize = 1 << 20;
pub const MAX_PROCESSES: usize = 64;
const FOLDER: &str = "layers";

/// Begins the name of a layer that holds one declared artifact whole, since that is too large to
/// be plain files. Any other layer has its service's name.
pub const ARTIFACT_LAYER: &str = "+";
/// Our setting for apt, which would lose a variable under `sudo`.
pub const APT_SETTINGS: &str = "etc/apt/apt.conf.d/99benchproof";
/// No submitted layer changes these: our own files, the tests', and the kernel's.
pub const RESERVED: [&str; 12] = [
    ".benchproof",
    ".benchproof-stderr",
    ".benchproof-strace",
    "benchproof",
    "dev",
    APT_SETTINGS,
    "logs/agent",
    "logs/verifier",
    "proc",
    "solution",
    "sys",
    "tests",
];

#[derive(Debug, thiserror::Error)]
pub enum LayerError {
    #[error("the layer is past the limit of {limit} {unit}")]
    PastLimit { limit: u64, unit: &'static str },
    #[error("the layer is not valid: {0}")]
    Invalid(String),
    #[error(transparent)]
    Path(#[from] BadLayerPath),
    #[error(transparent)]
    Store(#[from] benchproof_objects::Error),
}

impl From<io::Error> for LayerError {
    fn from(error: io::Error) -> Self {
        error.downcast().map_or_else(|other| Self::Invalid(other.to_string()), Self::Store)
    }
}

impl From<serde_json::Error> for LayerError {
    fn from(error: serde_json::Error) -> Self {
        Self::Invalid(format!("{:.300}", error.to_string()))
    }
}

impl From<LayerError> for benchproof_objects::Error {
    fn from(error: LayerError) -> Self {
        match error {
            LayerError::Store(error) => error,
            LayerError::PastLimit { limit, unit } => {
                Self::PastLimit { what: "the layer".to_owned(), limit, unit }
            }
            other => Self::BadLayer(other.into()),
        }
    }
}

type Result<T> = std::result::Result<T, LayerError>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Change {
    pub path: LayerPath,
    #[serde(rename = "is")]
    pub kind: Kind,
    /// `None` for what is deleted, and for a hard link.
    #[serde(rename = "with", default, skip_serializing_if = "Option::is_none")]
    pub attributes: Option<Attributes>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Deleted,
    Folder,
    /// Of so many bytes.
    File(u64),
    Symlink(RawText),
    /// Another name for an earlier file.
    HardLink(LayerPath),
    Fifo,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attributes {
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
    /// Unix seconds, and nanoseconds.
    pub mtime: (i64, u32),
    /// Capabilities, access lists and `user.*`, each with its name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub xattrs: Vec<(RawText, RawText)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Running {
    /// Oldest first. Their children are left for them to start.
    pub processes: Vec<Process>,
    /// The TCP ports that were listened on.
    pub ports: Vec<u16>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Process {
    pub command: Vec<String>,
    pub folder: Option<String>,
    /// As for `docker run --user`.
    pub user: Option<String>,
    /// Each is `NAME=VALUE`.
    pub env: Vec<String>,
}

impl Change {
    pub fn size(&self) -> u64 {
        if let Kind::File(size) = self.kind { size } else { 0 }
    }
}

impl LayerPath {
    pub fn is_reserved(&self) -> bool {
        RESERVED.iter().any(|reserved| self.is_within(reserved))
    }
}

/// A layer that has been checked. Each path lies in a folder of the layer, so none passes through
/// a link.
pub struct Layer<'b> {
    pub name: String,
    pub changes: Vec<Change>,
    pub running: Running,
    bulk: &'b Bulk<'b>,
}

impl<'b> Layer<'b> {
    /// Sorted.
    pub fn names(bulk: &'b Bulk<'_>) -> impl Iterator<Item = &'b str> {
        bulk.list(FOLDER).into_iter()
    }

    /// The size of its list of changes, which is what it costs to read.
    pub fn listing_bytes(bulk: &Bulk<'_>, name: &str) -> Result<u64> {
        Ok(bulk.stream_length(&format!("{FOLDER}/{name}/changes"))?)
    }

    /// Reads none of its files' content.
    pub fn read(bulk: &'b Bulk<'b>, name: &str) -> Result<Option<Self>> {
        let part = |part: &str| format!("{FOLDER}/{name}/{part}");
        let Some(running) = bulk.file(&part("running"))? else { return Ok(None) };
        within(running.len() as u64, MAX_RUNNING_BYTES as u64, "bytes about its processes")?;
        let running: Running = serde_json::from_slice(&running)?;
        within(running.processes.len() as u64, MAX_PROCESSES as u64, "processes")?;
        within(bulk.stream_length(&part("changes"))?, MAX_CHANGES_BYTES, "bytes of paths")?;
        let length = bulk.stream_length(&part("content"))?;
        within(length, MAX_LAYER_BYTES, "bytes")?;

        let (mut lines, mut line) = (BufReader::new(bulk.stream(&part("changes"), 0)), Vec::new());
        let mut changes = Vec::new();
        while (&mut lines).take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
            let change = serde_json::from_slice(&std::mem::take(&mut line))?;
            if let Some(fault) = fault_in(&change, &changes) {
                return Err(LayerError::Invalid(format!(
                    "{:.200} {fault}",
                    change.path.to_string()
                )));
            }
            changes.push(change);
            within(changes.len() as u64, MAX_CHANGES as u64, "changes")?;
        }
        if changes.iter().map(Change::size).fold(0, u64::saturating_add) != length {
            return Err(LayerError::Invalid("its content is not as long as its files".into()));
        }
        Ok(Some(Self { name: name.to_owned(), changes, running, bulk }))
    }

    pub fn get(&self, path: &LayerPath) -> Option<&Change> {
        find(&self.changes, path)
    }

    /// Each change, with the offset of its content.
    pub fn with_offsets(&self) -> impl Iterator<Item = (&Change, u64)> {
        self.changes
            .iter()
            .scan(0, |next, it| Some((it, std::mem::replace(next, *next + it.size()))))
    }

    /// The files' bytes, one after the other.
    pub fn content(&self, start: u64) -> impl Read + use<'_, 'b> {
        self.bulk.stream(&format!("{FOLDER}/{}/content", self.name), start)
    }

    /// Hands over the bytes of each file that is wanted.
    pub fn read_files(
        &self,
        is_wanted: impl Fn(&Change) -> bool,
        mut take: impl FnMut(&Change, Vec<u8>),
    ) -> Result<()> {
        // A chunk holds many small files, so the next one is most often near.
        const NEAR: u64 = 1 << 20;
        let (mut content, mut position) = (self.content(0), 0);
        for (change, offset) in self.with_offsets() {
            let (Kind::File(size), true) = (&change.kind, is_wanted(change)) else { continue };
            if offset - position > NEAR {
                (content, position) = (self.content(offset), offset);
            }
            io::copy(&mut (&mut content).take(offset - position), &mut io::sink())?;
            let mut bytes = Vec::new();
            (&mut content).take(*size).read_to_end(&mut bytes)?;
            position = offset + size;
            take(change, bytes);
        }
        Ok(())
    }
}

fn within(count: u64, limit: u64, unit: &'static str) -> Result<()> {
    if count > limit { Err(LayerError::PastLimit { limit, unit }) } else { Ok(()) }
}

fn find<'c>(changes: &'c [Change], path: &LayerPath) -> Option<&'c Change> {
    changes.get(changes.binary_search_by(|change| change.path.cmp(path)).ok()?)
}

fn fault_in(change: &Change, earlier: &[Change]) -> Option<&'static str> {
    let kind_of = |path: &LayerPath| find(earlier, path).map(|it| &it.kind);
    let is_bare = matches!(change.kind, Kind::Deleted | Kind::HardLink(_));
    let is_sound = |it: &Attributes| it.mode <= 0o7777 && it.mtime.1 < 1_000_000_000;
    match &change.kind {
        _ if earlier.last().is_some_and(|last| last.path >= change.path) => Some("is out of order"),
        _ if change.path.parent().is_some_and(|it| kind_of(&it) != Some(&Kind::Folder)) => {
            Some("does not lie in one of its folders")
        }
        _ if change.attributes.as_ref().map_or(!is_bare, |it| is_bare || !is_sound(it)) => {
            Some("has the wrong attributes")
        }
        Kind::HardLink(target) if !matches!(kind_of(target), Some(Kind::File(_))) => {
            Some("is a hard link to none of its earlier files")
        }
        _ => None,
    }
}

/// Checks every layer in `bulk`, and their size together.
pub fn check_all(bulk: &Bulk<'_>) -> Result<()> {
    let (mut bytes, mut changes) = (0, 0);
    for name in Layer::names(bulk) {
        let missing = || LayerError::Invalid(format!("{name:.100} has no file `running`"));
        let layer = Layer::read(bulk, name)?.ok_or_else(missing)?;
        bytes += layer.changes.iter().map(Change::size).sum::<u64>();
        changes += layer.changes.len() as u64;
        within(bytes, MAX_LAYER_BYTES, "bytes")?;
        within(changes, 2 * MAX_CHANGES as u64, "changes, with the others")?;
    }
    Ok(())
}
