use benchproof_objects::{AnyPage, Id, Paged};
use serde::{Deserialize, Serialize};

use crate::merkle::{self, Hash, Tree};
use crate::{Checkpoint, Error, Receipt, Result, SignedCheckpoint};

const VERSION: u8 = 1;

/// One entry of the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leaf {
    pub attestation: Id,
    /// Unix seconds, by the clock of the log's operator.
    pub time: u64,
}

impl Leaf {
    pub const BYTES: usize = 41;

    /// The version, the time in big-endian order, and the id.
    pub fn encode(&self) -> [u8; Self::BYTES] {
        let mut bytes = [VERSION; Self::BYTES];
        bytes[1..9].copy_from_slice(&self.time.to_be_bytes());
        bytes[9..].copy_from_slice(self.attestation.as_bytes());
        bytes
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let fields = match bytes {
            [VERSION, fields @ ..] => fields,
            [_, ..] => return Err(Error::UnknownVersion { what: "log entry" }),
            [] => bytes,
        };
        let leaf = fields.split_first_chunk().and_then(|(time, id)| {
            let attestation = Id::from_bytes(id.try_into().ok()?);
            Some(Self { attestation, time: u64::from_be_bytes(*time) })
        });
        leaf.ok_or(Error::Malformed { what: "log entry", expected: "41 bytes" })
    }

    /// The leaves in a log's file. A crash can leave part of one at the end, which is passed over.
    pub fn decode_all(bytes: &[u8]) -> Result<Vec<Self>> {
        bytes.chunks_exact(Self::BYTES).map(Self::decode).collect()
    }

    pub fn encode_all<'a>(leaves: impl IntoIterator<Item = &'a Self>) -> Vec<u8> {
        leaves.into_iter().flat_map(Self::encode).collect()
    }

    pub fn hash(&self) -> Hash {
        merkle::leaf_hash(&self.encode())
    }
}

/// A log's entries, with their tree. Their times never go back.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Leaves {
    leaves: Paged<Leaf>,
    tree: Tree,
}

impl Leaves {
    pub fn all(&self) -> &Paged<Leaf> {
        &self.leaves
    }

    pub fn pages(&self) -> impl Iterator<Item = &dyn AnyPage> {
        self.leaves.pages().chain(self.tree.pages())
    }

    pub fn size(&self) -> u64 {
        self.tree.size()
    }

    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    pub fn push(&mut self, leaf: Leaf) -> Result<()> {
        let previous = self.leaves.last().map_or(0, |last| last.time);
        if leaf.time < previous {
            return Err(Error::TimeWentBack { index: self.size(), time: leaf.time, previous });
        }
        self.leaves.push(leaf);
        self.tree.push(leaf.hash());
        Ok(())
    }

    pub(crate) fn truncate(&mut self, size: usize) {
        self.leaves.truncate(size);
        self.tree.truncate(size);
    }

    /// Checks that these entries begin with those that `checkpoint` stands for.
    pub fn check(&self, checkpoint: &Checkpoint) -> Result<()> {
        let matches = self.tree.root_at(checkpoint.size)? == checkpoint.root;
        if matches { Ok(()) } else { Err(Error::WrongRoot { size: checkpoint.size }) }
    }

    /// The proof that entry `index` is under `checkpoint`, which is one of this log's.
    pub fn receipt(&self, index: u64, checkpoint: &SignedCheckpoint) -> Result<Receipt> {
        self.check(checkpoint.unverified())?;
        let proof = self.tree.inclusion(index, checkpoint.unverified().size)?;
        let leaf = self.leaves[index as usize];
        Ok(Receipt { leaf, index, proof, checkpoint: checkpoint.clone() })
    }
}
