//! The records of a log, and the rules as pure functions of it: what may enter it, how a grade is
//! scored, and what board follows. Nothing here touches a file, a clock, a locale or a network.
//!
//! Internal to benchproof: this API may change in any release.

#![forbid(clippy::disallowed_methods, clippy::disallowed_types)]

mod attested;
mod board;
mod fraction;
pub mod gate;
mod label;
mod ledger;
pub mod patch;
pub mod records;
pub mod reports;
pub mod scorers;
pub mod task;
mod versions;

pub use attested::{AttestationError, Attested, Verified};
pub use board::{Cell, RowTally, Run, Status, Tally, is_in_window, mean};
pub use fraction::{BadNumber, Fraction};
pub use label::{BadLabel, Label};
pub use ledger::admit::Roots;
pub use ledger::catalogue::{Slot, TaskVersion};
pub use ledger::catch_up::EntryError;
pub use ledger::cells::{CellState, LiveCell};
pub use ledger::claims::LoggedClaim;
pub use ledger::cost::{Bill, Cost, cost_of_requests};
pub use ledger::freezing::ORACLE;
pub use ledger::grades::LoggedGrade;
pub use ledger::imports::LoggedImport;
pub use ledger::points::{Balance, Earning, Month};
pub use ledger::probation::{PROBATION_CLAIMS, PROBATION_WAITING};
pub use ledger::refusal::Refusal;
pub use ledger::standing::{Standing, SubmittedRun};
pub use ledger::submissions::{LoggedSubmission, MAX_LIST_NODE_BYTES, MAX_SMALL_NODE_BYTES};
pub use ledger::{Entry, Ledger};
pub use versions::{RulesVersion, ScorerVersion};
