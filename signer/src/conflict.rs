//! Proof that a log's key has signed two histories.

use benchproof_objects::Id;
use serde::{Deserialize, Serialize};

use crate::merkle::{self, Tree};
use crate::{Error, Result, SignedCheckpoint, VerifierKey};

const FORMAT: &str = "benchproof-conflict-v1";

/// Two checkpoints of one log that cannot both be true. Anyone with the log's key can check it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Conflict {
    format: String,
    pub shorter: SignedCheckpoint,
    pub longer: SignedCheckpoint,
    /// The root that the longer history had at the shorter one's size. Hashes are spelled like ids.
    root: Id,
    /// The consistency proof from that root to the longer checkpoint.
    proof: Vec<Id>,
}

impl Conflict {
    /// `tree` is that of the `longer` checkpoint. Returns `None` if the two agree.
    pub fn find(
        shorter: &SignedCheckpoint,
        longer: &SignedCheckpoint,
        tree: &Tree,
    ) -> Result<Option<Self>> {
        let size = shorter.unverified().size;
        let proof = tree.consistency(size, longer.unverified().size)?;
        Ok(Self::new(shorter, longer, tree.root_at(size)?, proof))
    }

    /// For checkpoints of one size, which need no proof.
    pub fn at_one_size(one: &SignedCheckpoint, other: &SignedCheckpoint) -> Option<Self> {
        let same_size = one.unverified().size == other.unverified().size;
        Self::new(one, other, other.unverified().root, Vec::new()).filter(|_| same_size)
    }

    fn new(
        shorter: &SignedCheckpoint,
        longer: &SignedCheckpoint,
        root: merkle::Hash,
        proof: Vec<merkle::Hash>,
    ) -> Option<Self> {
        (root != shorter.unverified().root).then(|| Self {
            format: FORMAT.to_owned(),
            shorter: shorter.clone(),
            longer: longer.clone(),
            root: Id::from_bytes(root),
            proof: proof.into_iter().map(Id::from_bytes).collect(),
        })
    }

    pub fn parse(json: &[u8]) -> Result<Self> {
        let conflict: Self = serde_json::from_slice(json).map_err(Error::NotConflict)?;
        if conflict.format != FORMAT {
            return Err(Error::UnknownVersion { what: "proof of conflict" });
        }
        Ok(conflict)
    }

    /// Succeeds if `key` really did sign two histories.
    pub fn verify(&self, key: &VerifierKey) -> Result<()> {
        let (shorter, longer) = (self.shorter.verify(key)?, self.longer.verify(key)?);
        let proof: Vec<_> = self.proof.iter().map(|hash| *hash.as_bytes()).collect();
        merkle::verify_consistency((shorter.size, *self.root.as_bytes()), longer.head(), &proof)?;
        if *self.root.as_bytes() == shorter.root { Err(Error::NoConflict) } else { Ok(()) }
    }

    /// A name that only the same two histories get again.
    pub fn file_name(&self) -> String {
        let roots = [self.shorter.unverified().root, self.longer.unverified().root];
        format!("conflict-{}.json", Id::of(roots.as_flattened()).short())
    }

    pub fn to_json(&self) -> Result<Vec<u8>> {
        serde_json::to_vec_pretty(self).map_err(Error::NotConflict)
    }
}
