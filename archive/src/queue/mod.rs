//! The grading queue. A hub serves one to all its graders, and a grader on a local store reads
//! the log. Either way, a grader takes its work through a [`QueueClient`].

mod client;
mod holds;
mod waiting;

pub use client::{Grading, QueueClient, QueueError};
pub use holds::Queue;
pub use waiting::{Regrading, Turn, gradable, waiting_for};
