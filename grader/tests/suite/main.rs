#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

#[allow(dead_code, reason = "the ledger's own tests use the rest")]
#[path = "../../../rules/tests/suite/bench.rs"]
mod bench;
mod dispatching;
mod flags;
mod gate;
mod grading;

const BENCH_RULES: benchproof_rules::RulesVersion = benchproof_rules::RulesVersion::NEWEST;
