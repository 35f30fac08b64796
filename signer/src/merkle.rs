//! The Merkle tree of RFC 6962, over SHA-256.

use benchproof_objects::{AnyPage, Paged};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Error, Result};

pub type Hash = [u8; 32];

pub fn leaf_hash(leaf: &[u8]) -> Hash {
    Sha256::new().chain_update([0]).chain_update(leaf).finalize().into()
}

fn node_hash(left: &Hash, right: &Hash) -> Hash {
    Sha256::new().chain_update([1]).chain_update(left).chain_update(right).finalize().into()
}

/// Where a range of two or more leaves is cut: after the largest power of two below its length.
fn split(start: u64, end: u64) -> u64 {
    start + (1 << (end - start - 1).ilog2())
}

/// The hash of every complete subtree, so that any root or proof costs a few hashes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tree {
    /// `levels[h][i]` covers the 2^h leaves from `i * 2^h`.
    levels: Vec<Paged<Hash>>,
}

impl Tree {
    pub fn size(&self) -> u64 {
        self.level(0).map_or(0, Paged::len) as u64
    }

    pub fn push(&mut self, leaf_hash: Hash) {
        let mut hash = leaf_hash;
        for level in &mut self.levels {
            level.push(hash);
            if level.len() % 2 == 1 {
                return;
            }
            hash = node_hash(&level[level.len() - 2], &hash);
        }
        self.levels.push_mut(Paged::default()).push(hash);
    }

    pub(crate) fn truncate(&mut self, size: usize) {
        for (height, level) in self.levels.iter_mut().enumerate() {
            level.truncate(size >> height);
        }
    }

    pub(crate) fn level(&self, height: usize) -> Option<&Paged<Hash>> {
        self.levels.get(height)
    }

    pub(crate) fn pages(&self) -> impl Iterator<Item = &dyn AnyPage> {
        self.levels.iter().flat_map(Paged::pages)
    }

    pub fn root(&self) -> Hash {
        self.range(0, self.size())
    }

    /// The root that the tree had at `size` leaves.
    pub fn root_at(&self, size: u64) -> Result<Hash> {
        self.require(size)?;
        Ok(self.range(0, size))
    }

    /// The proof that leaf `index` is among the first `size`.
    pub fn inclusion(&self, index: u64, size: u64) -> Result<Vec<Hash>> {
        self.require(size)?;
        if index >= size {
            return Err(Error::TooShort { size, wanted: index.saturating_add(1) });
        }
        Ok(self.hashes(&descend(index + 1, size, false).1))
    }

    /// The proof that the first `new` leaves begin with the first `old`.
    pub fn consistency(&self, old: u64, new: u64) -> Result<Vec<Hash>> {
        self.require(new)?;
        if old > new {
            return Err(Error::TooShort { size: new, wanted: old });
        }
        if old == 0 {
            return Ok(Vec::new());
        }
        let (start, siblings) = descend(old, new, true);
        let first = (start > 0).then(|| self.range(start, old));
        Ok(first.into_iter().chain(self.hashes(&siblings)).collect())
    }

    fn require(&self, wanted: u64) -> Result<()> {
        if wanted <= self.size() {
            Ok(())
        } else {
            Err(Error::TooShort { size: self.size(), wanted })
        }
    }

    fn hashes(&self, siblings: &[Sibling]) -> Vec<Hash> {
        siblings.iter().map(|sibling| self.range(sibling.start, sibling.end)).collect()
    }

    /// `start..end` is a subtree of this tree at some size that it has had.
    fn range(&self, start: u64, end: u64) -> Hash {
        match end - start {
            0 => Sha256::digest([]).into(),
            width if width.is_power_of_two() => {
                self.levels[width.ilog2() as usize][(start / width) as usize]
            }
            _ => {
                let middle = split(start, end);
                node_hash(&self.range(start, middle), &self.range(middle, end))
            }
        }
    }
}

struct Sibling {
    start: u64,
    end: u64,
    on_left: bool,
}

/// Walks from the root of `size` leaves to the leaf that ends at `edge` or, if `stop_early`, to
/// the first subtree that does. Returns where that starts, and the siblings from the bottom up.
fn descend(edge: u64, size: u64, stop_early: bool) -> (u64, Vec<Sibling>) {
    let (mut start, mut end, mut siblings) = (0, size, Vec::new());
    while end - start > 1 && !(stop_early && end == edge) {
        let middle = split(start, end);
        if edge <= middle {
            siblings.push(Sibling { start: middle, end, on_left: false });
            end = middle;
        } else {
            siblings.push(Sibling { start, end: middle, on_left: true });
            start = middle;
        }
    }
    siblings.reverse();
    (start, siblings)
}

/// The roots that `hash` leads to, without and with its right-hand siblings.
fn climb(hash: Hash, siblings: &[Sibling], proof: &[Hash]) -> Option<(Hash, Hash)> {
    let step = |(old, new), (sibling, hash): (&Sibling, &Hash)| match sibling.on_left {
        true => (node_hash(hash, &old), node_hash(hash, &new)),
        false => (old, node_hash(&new, hash)),
    };
    (siblings.len() == proof.len()).then(|| siblings.iter().zip(proof).fold((hash, hash), step))
}

pub fn verify_inclusion(
    leaf_hash: Hash,
    index: u64,
    (size, root): (u64, Hash),
    proof: &[Hash],
) -> Result<()> {
    let holds = index < size
        && climb(leaf_hash, &descend(index + 1, size, false).1, proof)
            .is_some_and(|(_, found)| found == root);
    if holds { Ok(()) } else { Err(Error::BadProof { what: "inclusion" }) }
}

/// `old` and `new` are each a size and its root.
pub fn verify_consistency(old: (u64, Hash), new: (u64, Hash), proof: &[Hash]) -> Result<()> {
    let holds = if old.0 > new.0 {
        false
    } else if old.0 == 0 {
        proof.is_empty() && old.1 == Tree::default().root() && (new.0 > 0 || new.1 == old.1)
    } else {
        // A subtree that starts at 0 is the old tree itself, whose root the proof leaves out.
        let roots = match (descend(old.0, new.0, true), proof) {
            ((0, siblings), _) => climb(old.1, &siblings, proof),
            ((_, siblings), [first, rest @ ..]) => climb(*first, &siblings, rest),
            (_, []) => None,
        };
        roots == Some((old.1, new.1))
    };
    if holds { Ok(()) } else { Err(Error::BadProof { what: "consistency" }) }
}
