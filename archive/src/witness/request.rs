//! What a log asks of a witness (c2sp.org/tlog-witness).

use std::fmt;
use std::str::FromStr;

use benchproof_signer::merkle::{Hash, Tree};
use benchproof_signer::text::{array_from_base64, base64, from_decimal};
use benchproof_signer::{Error, Result, SignedCheckpoint};

const MAX_PROOF_LINES: usize = 63;

/// The body of `POST /add-checkpoint`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// The size that the sender believes the witness last cosigned.
    pub old: u64,
    pub proof: Vec<Hash>,
    pub checkpoint: SignedCheckpoint,
}

impl Request {
    /// `tree` is that of the checkpoint's log.
    pub fn new(old: u64, checkpoint: &SignedCheckpoint, tree: &Tree) -> Result<Self> {
        let proof = tree.consistency(old, checkpoint.unverified().size)?;
        Ok(Self { old, proof, checkpoint: checkpoint.clone() })
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "old {}", self.old)?;
        self.proof.iter().try_for_each(|hash| writeln!(f, "{}", base64(hash)))?;
        write!(f, "\n{}", self.checkpoint)
    }
}

impl FromStr for Request {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let expected = |expected| Error::Malformed { what: "request", expected };
        let (head, checkpoint) =
            text.split_once("\n\n").ok_or_else(|| expected("a blank line, then a checkpoint"))?;
        let mut lines = head.split('\n');
        let old = lines.next().and_then(|line| from_decimal(line.strip_prefix("old ")?));
        let proof = lines.map(array_from_base64).collect::<Option<Vec<_>>>();
        Ok(Self {
            old: old.ok_or_else(|| expected("`old SIZE`"))?,
            proof: proof
                .filter(|proof| proof.len() <= MAX_PROOF_LINES)
                .ok_or_else(|| expected("at most 63 hashes in base64, one to a line"))?,
            checkpoint: checkpoint.parse()?,
        })
    }
}
