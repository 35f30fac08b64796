//! What a volunteer does: running tasks, resuming runs, pushing bundles, and working with a hub.
//!
//! A service that runs agents takes a [`Runner`], and reaches its surroundings through a [`Host`].
//! All tell of their progress with a [`Notice`].

mod batch;
mod claims;
mod cleanup;
mod error;
mod eval;
mod go;
mod host;
mod known_task;
mod listing;
mod login;
mod notice;
mod probation;
mod push;
mod reseal;
mod resume;
mod runner;
mod session;
mod spending;
mod status;
mod written;

pub use batch::{Batch, BatchRequest};
pub use claims::{CellFilter, Released};
pub use cleanup::cleanup;
pub use error::{Error, Result};
pub use eval::{EvalRequest, Evaluation, Lineup, Spent, Totals, Trial, Workspace};
pub use go::{GoReport, GoRequest, SubmittedRun, go};
pub use host::Host;
pub use known_task::KnownTask;
pub use listing::{ListedRun, discard_runs, list_runs};
pub use login::Login;
pub use notice::{NoSample, Notice, Notify};
pub use probation::Probation;
pub use push::{PushTarget, Pusher};
pub use resume::{ResumeRequest, Resumption};
pub use runner::{Controls, Runner};
pub use session::{Names, NewNames, Session};
pub use spending::Spending;
pub use status::{Status, StatusWarning, SubmissionStatus};
pub use written::{WrittenBundle, writable};
