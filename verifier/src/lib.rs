//! The offline audit of a benchproof log.
//!
//! An [`Audit`] hashes every object, checks every signature, admits every entry again under the
//! log's rules, and derives the board. It uses no network, runs no task's code and reads no index.
//!
//! ```no_run
//! use benchproof_verifier::{Audit, Trust};
//!
//! let trust = Trust::read("trust.txt")?;
//! let report = Audit::new(&trust).remember_in("audits").rescore(true).run("public")?;
//! for failure in &report.failures {
//!     eprintln!("{failure}");
//! }
//! if let (true, Some(board)) = (report.ok(), report.board) {
//!     println!("the log gives the board {board}");
//! }
//! # Ok::<(), benchproof_verifier::Error>(())
//! ```
//!
//! What these pages show follows semantic versioning. Items marked `#[doc(hidden)]` are for
//! benchproof's own crates, and may change in any release. So may the errors that stand behind
//! ours as their causes: rely only on their being [`std::error::Error`]s.

#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

mod audit;
mod bundle;
#[doc(hidden)]
pub mod copy;
mod error;
mod file;
mod links;
mod local;
mod log;
mod marks;
mod memory;
mod opened;
mod packs;
mod places;
mod replay;
mod report;
mod rescore;
mod spill;
mod target;
mod tasks;

pub use audit::Audit;
pub use benchproof_objects::Id;
#[doc(inline)]
pub use benchproof_signer::Trust;
pub use error::{Error, Flaw, Result};
#[doc(hidden)]
pub use replay::ReplayJob;
#[doc(hidden)]
pub use replay::Replayed;
pub use report::{
    Checked, Failure, NotReplayed, ProvenGrade, ProvenResult, Report, Unseen, Warning,
};

#[doc(hidden)]
pub use self::{
    bundle::receipt_path,
    local::{Folder, settle_log},
    target::{ReadFiles, Target},
};
