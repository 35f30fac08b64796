//! From what a task's tests left behind to an outcome, as pure functions.

mod edges;
mod gate;
mod listed_tests;
mod scoring;

pub use edges::{EdgesScore, score_edges};
pub use listed_tests::{FailingTest, TestsScore, score_tests};
pub use scoring::{Scoring, score};
