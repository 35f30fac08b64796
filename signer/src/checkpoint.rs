//! Checkpoints (c2sp.org/tlog-checkpoint).

use std::fmt;
use std::str::FromStr;

use crate::merkle::Hash;
use crate::text::{array_from_base64, base64, from_decimal, serde_as_text};
use crate::{Error, KeyUse, Note, Result, SecretKey, VerifierKey};

/// A log's name, size and root hash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    pub origin: String,
    pub size: u64,
    pub root: Hash,
}

impl Checkpoint {
    pub fn sign(self, key: &SecretKey) -> Result<SignedCheckpoint> {
        let name = VerifierKey::new(&self.origin, KeyUse::Log, key.public())?;
        let text = format!("{}\n{}\n{}\n", self.origin, self.size, base64(self.root));
        Ok(SignedCheckpoint { note: Note::signed(text, &name, key, 0), claimed: self })
    }

    /// Size and root, as the proof checkers take them.
    pub fn head(&self) -> (u64, Hash) {
        (self.size, self.root)
    }

    /// Extension lines are allowed, and mean nothing to us.
    fn parse(text: &str) -> Option<Self> {
        let mut lines = text.split_terminator('\n');
        let (origin, size, root) = (lines.next()?, lines.next()?, lines.next()?);
        let (size, root) = (from_decimal(size)?, array_from_base64(root)?);
        (!origin.is_empty() && lines.all(|line| !line.is_empty())).then(|| Self {
            origin: origin.to_owned(),
            size,
            root,
        })
    }
}

/// A checkpoint with its signatures, which prints exactly as it was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignedCheckpoint {
    claimed: Checkpoint,
    note: Note,
}

impl SignedCheckpoint {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        str::from_utf8(bytes)
            .map_err(|_| Error::Malformed { what: "checkpoint", expected: "UTF-8" })?
            .parse()
    }

    /// What it says, whoever signed it.
    pub fn unverified(&self) -> &Checkpoint {
        &self.claimed
    }

    /// Checks that the log that `key` names signed this, for its own origin.
    pub fn verify(&self, key: &VerifierKey) -> Result<&Checkpoint> {
        if key.key_use() != KeyUse::Log {
            return Err(Error::Malformed { what: "log key", expected: "type 1, not a witness's" });
        }
        if self.claimed.origin != key.name() {
            let (expected, found) = (key.name().to_owned(), self.claimed.origin.clone());
            return Err(Error::WrongOrigin { expected, found });
        }
        self.note.verify(key)?;
        Ok(&self.claimed)
    }

    /// The same checkpoint, less the signatures of all other keys.
    pub fn signed_only_by(mut self, key: &VerifierKey) -> Self {
        self.note.keep_only(key);
        self
    }

    /// For checking cosignatures.
    pub fn note(&self) -> &Note {
        &self.note
    }

    /// A witness's signature line, which says that it saw this checkpoint at `time`.
    pub fn cosignature(&self, name: &str, key: &SecretKey, time: u64) -> Result<String> {
        let name = VerifierKey::new(name, KeyUse::Witness, key.public())?;
        Ok(Note::signed(self.note.text().to_owned(), &name, key, time).signature_lines())
    }

    /// Adds the signature by `witness` among `lines`, after checking it.
    pub fn add_cosignature(&mut self, witness: &VerifierKey, lines: &str) -> Result<()> {
        self.note.add_signature(witness, lines)
    }
}

impl fmt::Display for SignedCheckpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.note.fmt(f)
    }
}

impl FromStr for SignedCheckpoint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let note: Note = text.parse()?;
        let expected = "an origin, a size and a root hash, each on its own line";
        let claimed = Checkpoint::parse(note.text())
            .ok_or(Error::Malformed { what: "checkpoint", expected })?;
        Ok(Self { claimed, note })
    }
}

serde_as_text!(SignedCheckpoint);
