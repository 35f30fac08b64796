//! The real binary, end to end.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

#[cfg(target_os = "linux")]
mod agents;
mod auditing;
mod chain;
mod compatibility;
#[cfg(target_os = "linux")]
mod containers;
mod copies;
mod gate;
mod graders;
#[cfg(target_os = "linux")]
mod hub;
#[cfg(target_os = "linux")]
mod images;
mod importing;
#[cfg(target_os = "linux")]
mod jobs;
mod keys;
#[cfg(target_os = "linux")]
mod manual;
mod questioning;
mod ranking;
mod readers;
mod research;
#[cfg(target_os = "linux")]
mod reviewing;
#[cfg(target_os = "linux")]
mod running;
mod sandboxes;
mod self_check;
#[cfg(target_os = "linux")]
mod site;
#[cfg(target_os = "linux")]
mod snapshots;
mod storage;
mod support;
mod tasks;
#[cfg(target_os = "linux")]
mod upgrading;
#[cfg(target_os = "linux")]
mod viewing;
mod witnesses;

#[cfg(target_os = "linux")]
const BENCH_RULES: benchproof_rules::RulesVersion = benchproof_rules::RulesVersion::NEWEST;
