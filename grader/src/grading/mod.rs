//! Grades what is waiting, flags what is new, and replays what an audit picks.

mod audit;
mod dispatcher;
mod error;
mod flagging;
mod job;
mod observer;
mod tally;
mod unexamined;
mod workers;

pub use audit::AuditReplays;
pub use error::GradingError;
pub use observer::{Event, Observer};
pub use tally::{GradedRun, Tally};
pub use workers::Grader;
