use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{NodeError, Outline, canonical_json, outline};

/// A struct that is stored as canonical JSON, with `kind` and `version` beside its own fields.
///
/// It may hold no float and no map keyed by users' text. Deny unknown fields, so that a reader
/// never acts on half of what a signer said.
pub trait Node: Serialize + DeserializeOwned {
    const KIND: &'static str;
    const VERSION: u64 = 1;

    /// The oldest version that this type can also be.
    #[doc(hidden)]
    const OLDEST_VERSION: u64 = Self::VERSION;

    /// The one version that this value is written in, so that equal content has one id.
    #[doc(hidden)]
    fn stored_version(&self) -> u64 {
        Self::VERSION
    }
}

pub fn encode<T: Node>(node: &T) -> Result<Vec<u8>, NodeError> {
    #[derive(Serialize)]
    struct WithHeader<'a, T> {
        kind: &'static str,
        version: u64,
        #[serde(flatten)]
        node: &'a T,
    }
    let bytes =
        canonical_json(&WithHeader { kind: T::KIND, version: node.stored_version(), node })?;
    outline(&bytes)?;
    Ok(bytes)
}

pub fn decode<T: Node>(bytes: &[u8]) -> Result<T, NodeError> {
    outline(bytes)?.decode()
}

impl Outline<'_> {
    /// Reads the fields of a node whose bytes have already been checked.
    pub fn decode<T: Node>(&self) -> Result<T, NodeError> {
        if self.kind != T::KIND {
            return Err(NodeError::WrongKind { expected: T::KIND, found: self.kind.to_owned() });
        }
        if !(T::OLDEST_VERSION..=T::VERSION).contains(&self.version) {
            return Err(self.unknown());
        }
        let fields = self.fields();
        let node: T = serde_json::from_slice(&fields)?;
        if node.stored_version() != self.version {
            let fault = "its version is not the oldest that can say what it says";
            return Err(NodeError::Fields(serde::de::Error::custom(fault)));
        }
        // serde also takes an array for a struct, a missing option and so on, which another
        // verifier would not. It writes the keys in its own order, so only the bytes are counted:
        // that is several times quicker than writing canonical JSON.
        if byte_counts(&serde_json::to_vec(&node)?) != byte_counts(&fields) {
            let fault = "a field is missing, or is not spelled in the one way that it is written";
            return Err(NodeError::Fields(serde::de::Error::custom(fault)));
        }
        Ok(node)
    }

    /// The error for a kind or version that the reader does not know.
    pub fn unknown(&self) -> NodeError {
        NodeError::Unknown { kind: self.kind.to_owned(), version: self.version }
    }
}

fn byte_counts(bytes: &[u8]) -> [u32; 256] {
    let mut counts = [0; 256];
    bytes.iter().for_each(|byte| counts[usize::from(*byte)] += 1);
    counts
}
