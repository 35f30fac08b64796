//! Inclusion proofs that can be checked offline (c2sp.org/tlog-proof).

use std::fmt;
use std::str::FromStr;

use crate::merkle::{self, Hash};
use crate::text::{array_from_base64, base64, from_base64, from_decimal, serde_as_text};
use crate::{Error, Leaf, Result, SignedCheckpoint, VerifierKey};

const HEADER: &str = "c2sp.org/tlog-proof@v1";

/// The proof that a leaf is in a log. The leaf itself travels in the `extra` line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt {
    pub leaf: Leaf,
    pub index: u64,
    pub proof: Vec<Hash>,
    pub checkpoint: SignedCheckpoint,
}

impl Receipt {
    /// Checks that the log that `key` names holds the leaf at this index.
    pub fn verify(&self, key: &VerifierKey) -> Result<()> {
        let head = self.checkpoint.verify(key)?.head();
        merkle::verify_inclusion(self.leaf.hash(), self.index, head, &self.proof)
    }
}

impl fmt::Display for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEADER}\nextra {}\nindex {}", base64(self.leaf.encode()), self.index)?;
        for hash in &self.proof {
            writeln!(f, "{}", base64(hash))?;
        }
        write!(f, "\n{}", self.checkpoint)
    }
}

impl FromStr for Receipt {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let expected = |expected| Error::Malformed { what: "receipt", expected };
        let (head, checkpoint) =
            text.split_once("\n\n").ok_or_else(|| expected("a blank line, then a checkpoint"))?;
        let mut lines = head.split('\n');
        if lines.next() != Some(HEADER) {
            return Err(expected(HEADER));
        }
        let mut field = |name| lines.next().and_then(|line| line.strip_prefix(name));
        let leaf = field("extra ").and_then(from_base64).ok_or_else(|| expected("`extra`"))?;
        let index = field("index ").and_then(from_decimal).ok_or_else(|| expected("`index`"))?;
        let proof = lines.map(array_from_base64).collect::<Option<_>>();
        Ok(Self {
            leaf: Leaf::decode(&leaf)?,
            index,
            proof: proof.ok_or_else(|| expected("one hash in base64 on each line"))?,
            checkpoint: checkpoint.parse()?,
        })
    }
}

serde_as_text!(Receipt);
