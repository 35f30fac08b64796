//! The real binary, end to end.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

#[cfg(target_os = "linux")]
mod agents;
mod auditing;
mod chain;
mod gate;
#[cfg(target_os = "linux")]
mod hub;
mod keys;
mod sandboxes;
mod storage;
#[cfg(target_os = "linux")]
mod running;
mod support;
mod tasks;
mod witnesses;
