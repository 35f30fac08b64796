//! The real binary, end to end.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod keys;
mod support;
mod tasks;
