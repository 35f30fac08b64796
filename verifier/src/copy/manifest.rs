use benchproof_objects::pack::{self, Pack};
use benchproof_objects::{Id, Node, decode, encode};
use benchproof_signer::Tile;
use serde::{Deserialize, Serialize};

use crate::{Error, Flaw, Result, Target};

/// The files of a copy at one size of its log.
///
/// It is not signed, so that a mirror can write its own. Nothing rests on it: an audit holds the
/// tiles to the checkpoint, and the packs to the log. Its hashes only tell which file is damaged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub log_size: u64,
    #[serde(with = "hex")]
    pub log_root: [u8; 32],
    /// The tiles of this size, and the partial tiles of earlier sizes that are not yet full.
    pub tiles: Vec<TileFile>,
    pub packs: Vec<PackFile>,
    /// Files that the publisher deletes once the checkpoint is in place.
    pub dropped: Vec<String>,
}

impl Node for Manifest {
    const KIND: &'static str = "manifest";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TileFile {
    pub path: Tile,
    pub blake3: Id,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PackFile {
    pub holds: PackKind,
    /// The BLAKE3 of the file.
    pub name: Id,
    pub size: u64,
    /// Whoever has the closure of this many entries has all that the pack holds.
    pub log_size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PackKind {
    Records,
    Blobs,
}

impl PackFile {
    pub fn path(&self) -> String {
        let folder = if self.holds == PackKind::Records { "records" } else { "blobs" };
        format!("{folder}/{}", pack::file_name(self.name))
    }

    /// Checks the pack's size and table. Its frames are not read yet.
    pub fn open(&self, copy: &impl Target) -> Result<Pack> {
        let path = self.path();
        match copy.size_of(&path).map_err(Error::io("read", &path))? {
            None => Err(Error::bad(path)(Flaw::Missing)),
            Some(found) if found != self.size => {
                Err(Error::bad(path)(Flaw::WrongSize { expected: self.size, found }))
            }
            Some(size) => copy.open_pack(&path, size).map_err(Error::bad(path)),
        }
    }
}

impl Manifest {
    pub fn path(log_size: u64) -> String {
        format!("manifest/{log_size}")
    }

    /// The paths of the copy's files: this manifest's own too, but not the checkpoint's.
    pub fn paths(&self) -> impl Iterator<Item = String> {
        let tiles = self.tiles.iter().map(|tile| tile.path.to_string());
        tiles.chain(self.packs.iter().map(PackFile::path)).chain([Self::path(self.log_size)])
    }

    /// Two lines: the node, then its id.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Flaw> {
        let node = encode(self)?;
        Ok([&node[..], checksum_line(&node).as_bytes()].concat())
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Flaw> {
        let node = bytes.split(|byte| *byte == b'\n').next().unwrap_or_default();
        if bytes.strip_prefix(node) != Some(checksum_line(node).as_bytes()) {
            return Err(Flaw::Changed);
        }
        Ok(decode(node)?)
    }
}

fn checksum_line(node: &[u8]) -> String {
    format!("\n{}\n", Id::of(node))
}
