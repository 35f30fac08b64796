//! The rules, as pure functions of a log: what may enter it, and what board follows from it.
//! Nothing here reads a clock or a locale.
//!
//! Internal to benchproof: this API may change in any release.

mod admit;
mod archive;
mod attempts;
mod board;
mod catalogue;
mod catch_up;
mod cells;
mod chain;
mod cost;
mod disclosure;
mod flaky;
mod grades;
mod history;
mod imports;
mod leases;
mod novelty;
mod points;
mod profiles;
mod quarantine;
mod queue;
mod refusal;
mod reviews;
mod roster;
pub mod scorers;
mod standing;
mod state;

pub use admit::{RULES, Roots};
pub use archive::{
    Archive, ArchiveError, Draft, Explanation, LOG_FOLDER, Logged, Rejection, Upload, Upstream,
    UpstreamError,
};
pub use attempts::Attempt;
pub use board::*;
pub use catalogue::{SCORER_VERSION, Slot, TaskVersion};
pub use cells::{CellState, LiveCell};
pub use cost::{Cost, cost_of_requests};
pub use flaky::Flaky;
pub use grades::Verdict;
pub use leases::Lease;
pub use novelty::{EditedTable, EqualRows, Offer};
pub use points::{Balance, Earning, Month};
pub use queue::Appetite;
pub use refusal::Refusal;
pub use standing::{Standing, Trial};
pub use state::{Entry, Ledger};
