//! A log with its store, here or on a hub: appending, publishing, cloning, mirrors, witnesses and
//! the hub's client.
//!
//! Internal to benchproof: this API may change in any release.

mod append;
mod archive;
mod audit_copy;
mod cache;
mod error;
pub mod export;
pub mod hub;
mod images;
mod import;
mod key_file;
mod log;
pub mod lookup;
mod lost;
pub mod mirror;
mod novelty;
mod pins;
pub mod publish;
mod queue;
mod remove;
pub mod repair;
mod reseal;
mod reveal;
mod secrets;
mod submission;
mod tls;
mod unfolded;
mod upkeep;
mod upload;
mod upstream;
mod web;
pub mod witness;

pub use append::Logged;
pub use archive::Archive;
pub use audit_copy::{AuditCopy, AuditCopyError};
pub use error::{ArchiveError, Rejection, SecretPlace};
pub use images::{shelves_in, unshare_in};
pub use import::{ImportCounts, ImportPlan};
pub use key_file::write_new_key;
pub use log::{Log, LogLock};
pub use novelty::{EditedTable, EqualRows, Offer, imports_of};
pub use pins::{PinError, Pins};
pub use queue::{Grading, Queue, QueueClient, QueueError, Regrading, Turn, gradable, waiting_for};
pub use reveal::{PreparedReveal, RevealError};
pub use secrets::Scanned;
pub use submission::{FinishedRun, TokensUsed};
pub use tls::{install_tls, tls_provider};
pub use unfolded::unfolded_bytes;
pub use upload::{Draft, Upload};
pub use upstream::{Upstream, UpstreamError};

type Result<T> = std::result::Result<T, ArchiveError>;
