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
}

pub fn encode<T: Node>(node: &T) -> Result<Vec<u8>, NodeError> {
    #[derive(Serialize)]
    struct WithHeader<'a, T> {
        kind: &'static str,
        version: u64,
        #[serde(flatten)]
        node: &'a T,
    }
    let bytes = canonical_json(&WithHeader { kind: T::KIND, version: T::VERSION, node })?;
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
        if self.version != T::VERSION {
            return Err(self.unknown());
        }
        Ok(serde_json::from_slice(&self.fields())?)
    }

    /// The error for a kind or version that the reader does not know.
    pub fn unknown(&self) -> NodeError {
        NodeError::Unknown { kind: self.kind.to_owned(), version: self.version }
    }
}
