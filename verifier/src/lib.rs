//! The offline audit of a benchproof log, and the public copy that it reads.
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

mod audit;
mod bundle;
pub mod copy;
mod error;
pub mod export;
mod file;
mod links;
mod log;
mod memory;
mod packs;
mod replay;
mod report;
mod rescore;
mod shelf;
mod target;
mod tasks;

pub use audit::Audit;
pub use benchproof_signer::Trust;
pub use error::{Error, Flaw, Result};
pub use replay::{ReplayJob, Replayed};
pub use report::{
    Checked, Failure, NotReplayed, ProvenGrade, ProvenResult, Report, Unseen, Warning,
};
