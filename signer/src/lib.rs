//! Keys, attestations and the transparency log (internal to benchproof).
//!
//! Attestations are DSSE envelopes over in-toto statements. The log follows C2SP's signed-note,
//! tlog-checkpoint, tlog-tiles, tlog-proof, tlog-cosignature, tlog-witness and tlog-policy.

mod attestation;
mod checkpoint;
mod conflict;
mod error;
mod key;
mod leaf;
mod log;
pub mod merkle;
mod note;
mod receipt;
mod text;
mod tile;
mod trust;
pub mod witness;

pub use attestation::{Attestation, attest, pre_authentication_encoding};
pub use checkpoint::{Checkpoint, SignedCheckpoint};
pub use conflict::Conflict;
pub use error::{Error, Result};
pub use key::{PublicKey, SecretKey};
pub use leaf::{Leaf, Leaves};
pub use log::{Log, LogLock};
pub use note::{KeyUse, Note, VerifierKey};
pub use receipt::Receipt;
pub use tile::{Tile, split_entry_bundle};
pub use trust::{KnownWitness, Trust};
