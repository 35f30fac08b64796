//! A real hub on loopback, in this process, and the real client.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod batches;
#[allow(dead_code)]
#[path = "../../../rules/tests/suite/bench.rs"]
mod bench;
mod costs;
mod gateway;
mod graders;
mod large_entries;
mod probation;
mod proxies;
mod proxy;
mod pushing;
mod refusals;
mod serving;
mod support;
mod upkeep;

const BENCH_RULES: benchproof_rules::RulesVersion = benchproof_rules::RulesVersion::NEWEST;
