use benchproof_objects::Paged;

use crate::merkle::Hash;
use crate::{Error, Leaf, Leaves, Receipt, Result, SignedCheckpoint, VerifierKey};

/// A log in memory, whose leaves always match a checkpoint that its key has signed.
#[derive(Clone, Debug)]
pub struct SignedLog {
    verifier_key: VerifierKey,
    checkpoint: SignedCheckpoint,
    leaves: Leaves,
}

impl SignedLog {
    pub fn new(
        verifier_key: VerifierKey,
        leaves: &[Leaf],
        checkpoint: &SignedCheckpoint,
    ) -> Result<Self> {
        Self::after(Leaves::default(), verifier_key, leaves, checkpoint)
    }

    /// The log in which `leaves` follow the `known` ones.
    pub fn after(
        known: Leaves,
        verifier_key: VerifierKey,
        leaves: &[Leaf],
        checkpoint: &SignedCheckpoint,
    ) -> Result<Self> {
        let mut log = Self { verifier_key, checkpoint: checkpoint.clone(), leaves: known };
        log.extend(leaves, checkpoint)?;
        Ok(log)
    }

    pub fn into_history(self) -> Leaves {
        self.leaves
    }

    /// Adds the cosignature by `witness` among `lines` to the checkpoint.
    pub fn add_cosignature(&mut self, witness: &VerifierKey, lines: &str) -> Result<()> {
        self.checkpoint.add_cosignature(witness, lines)
    }

    pub fn origin(&self) -> &str {
        self.verifier_key.name()
    }

    pub fn verifier_key(&self) -> &VerifierKey {
        &self.verifier_key
    }

    pub fn size(&self) -> u64 {
        self.leaves.size()
    }

    pub fn leaves(&self) -> &Paged<Leaf> {
        self.leaves.all()
    }

    /// The leaves with their tree, for tiles and for proofs against earlier checkpoints.
    pub fn history(&self) -> &Leaves {
        &self.leaves
    }

    /// The root hash over the first `size` entries, or over all if there are fewer.
    pub fn root_at(&self, size: u64) -> Hash {
        let tree = self.leaves.tree();
        tree.root_at(size).unwrap_or_else(|_| tree.root())
    }

    pub fn checkpoint(&self) -> &SignedCheckpoint {
        &self.checkpoint
    }

    pub fn receipt(&self, index: u64) -> Result<Receipt> {
        self.leaves.receipt(index, &self.checkpoint)
    }

    /// The proof that the log begins with its first `old` entries.
    pub fn consistency(&self, old: u64) -> Result<Vec<Hash>> {
        self.leaves.tree().consistency(old, self.size())
    }

    /// Takes in `leaves` and the checkpoint that `finish` gives for them, or stays as it was.
    pub fn advance(
        &mut self,
        leaves: &[Leaf],
        finish: impl FnOnce(&Self) -> Result<SignedCheckpoint>,
    ) -> Result<()> {
        let size = self.leaves().len();
        let pushed = leaves.iter().try_for_each(|leaf| self.leaves.push(*leaf));
        let finished = pushed.and_then(|()| finish(self));
        self.checkpoint = finished.inspect_err(|_| self.leaves.truncate(size))?;
        Ok(())
    }

    /// Takes in `leaves` under a checkpoint that the log key has signed, or stays as it was.
    pub fn extend(&mut self, leaves: &[Leaf], checkpoint: &SignedCheckpoint) -> Result<()> {
        self.advance(leaves, |log| log.accept(checkpoint))
    }

    /// Checks that the log key signed `signed`, for exactly these leaves.
    pub fn accept(&self, signed: &SignedCheckpoint) -> Result<SignedCheckpoint> {
        let checkpoint = signed.verify(&self.verifier_key)?;
        if checkpoint.size < self.size() {
            return Err(Error::TooShort { size: checkpoint.size, wanted: self.size() });
        }
        self.leaves.check(checkpoint).map(|()| signed.clone())
    }
}
