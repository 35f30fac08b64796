//! From what a task's tests left behind to a reward, as pure functions.

mod listed_tests;

pub use listed_tests::{FailingTest, TestsScore, score_tests};
