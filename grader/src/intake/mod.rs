//! From task folders and benchmark files to records in the log, and back for comparing.

mod add;
mod benchmark;
mod candidate;
mod check;
mod digests;
mod earlier;
mod error;
mod event;
mod folders;
mod giveaway;
mod repeat;
mod self_check;
mod setting;
mod work_tree;

pub use add::Intake;
pub use benchmark::{Applied, BenchmarkPlan};
pub use check::{Checked, check_tasks};
pub use digests::{Digests, count_refusals, digests};
pub use error::IntakeError;
pub use event::{Added, Event, Signed, Status, Tell, Warning};
pub use folders::Batch;
pub use repeat::Gradings;
