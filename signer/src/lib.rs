//! Keys, attestations and the transparency log (internal to benchproof).
//!
//! Attestations are DSSE envelopes over in-toto statements. The log follows C2SP's signed-note,
//! tlog-checkpoint, tlog-tiles, tlog-proof and tlog-cosignature.

mod attestation;
mod checkpoint;
mod durable;
mod error;
mod key;
mod leaf;
mod log;
pub mod merkle;
mod note;
mod receipt;
mod text;
mod tile;

pub use attestation::{Attestation, attest};
pub use checkpoint::{Checkpoint, SignedCheckpoint};
pub use error::{Error, Result};
pub use key::{PublicKey, SecretKey};
pub use leaf::{Leaf, Leaves};
pub use log::{Log, LogLock};
pub use note::{KeyUse, Note, VerifierKey};
pub use receipt::Receipt;
pub use tile::{Tile, split_entry_bundle};
