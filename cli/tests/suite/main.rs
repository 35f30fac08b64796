//! The real binary, end to end.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod auditing;
mod chain;
mod gate;
mod keys;
mod sandboxes;
mod storage;
mod support;
mod tasks;
mod witnesses;
