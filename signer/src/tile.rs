//! The log as static files (c2sp.org/tlog-tiles).

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use benchproof_objects::{Item, Paged};

use crate::merkle::Tree;
use crate::text::serde_as_text;
use crate::{Error, Leaf, Leaves, Result};

const HEIGHT: u8 = 8;
const FULL: u64 = 1 << HEIGHT;

/// A tile of hashes, or a bundle of entries. It prints as its path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tile {
    /// `None` for a bundle of entries.
    level: Option<u8>,
    index: u64,
    width: u64,
}

impl Tile {
    /// The entry bundles of a log of `size` entries, in order.
    pub fn entry_bundles(size: u64) -> impl Iterator<Item = Self> {
        Self::row(None, size)
    }

    /// The hash tiles of a log of `size` entries, from the lowest level up.
    pub fn hash_tiles(size: u64) -> impl Iterator<Item = Self> {
        (0..64 / HEIGHT).flat_map(move |level| Self::row(Some(level), size >> (level * HEIGHT)))
    }

    /// Every file of a log of `size` entries, except its checkpoint.
    pub fn all(size: u64) -> impl Iterator<Item = Self> {
        Self::entry_bundles(size).chain(Self::hash_tiles(size))
    }

    fn row(level: Option<u8>, count: u64) -> impl Iterator<Item = Self> {
        (0..count.div_ceil(FULL)).map(move |index| Self {
            level,
            index,
            width: FULL.min(count - index * FULL),
        })
    }

    /// The positions that it covers in its own level: for a bundle, the entries' indexes.
    pub fn span(&self) -> Range<u64> {
        self.index * FULL..self.index * FULL + self.width
    }

    /// Whether a log of `size` entries has this tile in full, so that a partial one may go.
    pub fn is_full_at(&self, size: u64) -> bool {
        (size >> (self.level.unwrap_or(0) * HEIGHT)) / FULL > self.index
    }

    /// The file's content.
    pub fn bytes(&self, leaves: &Leaves) -> Result<Vec<u8>> {
        if self.level.is_some() {
            return self.hashes(leaves.tree());
        }
        let mut bundle = Vec::new();
        for leaf in self.within(Some(leaves.all()))? {
            bundle.extend((Leaf::BYTES as u16).to_be_bytes());
            bundle.extend(leaf.encode());
        }
        Ok(bundle)
    }

    /// The content of a hash tile, whatever the leaves are.
    pub fn hashes(&self, tree: &Tree) -> Result<Vec<u8>> {
        let height = usize::from(self.level.unwrap_or(0) * HEIGHT);
        Ok(self.within(tree.level(height))?.concat())
    }

    fn within<T: Item>(&self, row: Option<&Paged<T>>) -> Result<Vec<T>> {
        let items = self.span().map(|at| row?.get(at as usize).cloned());
        let size = row.map_or(0, Paged::len) as u64;
        items.collect::<Option<_>>().ok_or(Error::TooShort { size, wanted: self.span().end })
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.level {
            Some(level) => write!(f, "tile/{level}/")?,
            None => f.write_str("tile/entries/")?,
        }
        for group in (1..=self.index.max(1).ilog(1000)).rev() {
            write!(f, "x{:03}/", self.index / 1000_u64.pow(group) % 1000)?;
        }
        write!(f, "{:03}", self.index % 1000)?;
        if self.width < FULL { write!(f, ".p/{}", self.width) } else { Ok(()) }
    }
}

impl FromStr for Tile {
    type Err = Error;

    fn from_str(path: &str) -> Result<Self> {
        let parse = || {
            let (level, rest) = path.strip_prefix("tile/")?.split_once('/')?;
            let (index, width) = rest.split_once(".p/").unwrap_or((rest, "256"));
            Some(Self {
                level: level.parse().ok().filter(|level| *level < 64 / HEIGHT),
                index: index.replace(['x', '/'], "").parse().ok().filter(|n| *n < 1 << 55)?,
                width: width.parse().ok().filter(|width| (1..=FULL).contains(width))?,
            })
        };
        parse()
            .filter(|tile| tile.to_string() == path)
            .ok_or(Error::Malformed { what: "tile path", expected: "tile/LEVEL/INDEX[.p/WIDTH]" })
    }
}

serde_as_text!(Tile);

/// The entries of a bundle, each of which follows its length.
pub fn split_entry_bundle(mut bundle: &[u8]) -> Result<Vec<&[u8]>> {
    let mut entries = Vec::new();
    while !bundle.is_empty() {
        let (entry, rest) = bundle
            .split_first_chunk()
            .and_then(|(length, rest)| rest.split_at_checked(u16::from_be_bytes(*length).into()))
            .ok_or(Error::Malformed { what: "entry bundle", expected: "whole entries" })?;
        entries.push(entry);
        bundle = rest;
    }
    Ok(entries)
}
