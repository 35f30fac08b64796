//! Keys, attestations and proofs about a log (internal to benchproof). It touches no clock or
//! network, and no file but a key or a trust file that it is asked to read.
//!
//! Attestations are DSSE envelopes over in-toto statements. The log follows C2SP's signed-note,
//! tlog-checkpoint, tlog-tiles, tlog-proof, tlog-cosignature and tlog-policy.

#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

mod attestation;
mod checkpoint;
mod conflict;
mod error;
mod key;
mod leaf;
pub mod log_layout;
pub mod merkle;
mod note;
mod receipt;
mod signed_log;
pub mod text;
mod tile;
mod trust;

pub use attestation::{Attestation, attest, pre_authentication_encoding};
pub use checkpoint::{Checkpoint, SignedCheckpoint};
pub use conflict::Conflict;
pub use error::{Error, Result};
pub use key::{PublicKey, SecretKey};
pub use leaf::{Leaf, Leaves};
pub use note::{KeyUse, Note, VerifierKey};
pub use receipt::Receipt;
pub use signed_log::SignedLog;
pub use tile::{Tile, split_entry_bundle};
pub use trust::{KnownWitness, Trust};
