#![cfg(test)]

mod admission;
mod annulment;
mod appending;
mod bench;
mod boards;
mod claims;
mod costs;
mod points;
mod quarantine;
mod records;
mod refusals;
mod reported;
mod rules_2;
mod scorer_2;
mod scorings;
mod standings;
mod tests_scorer;
mod vectors;
mod withholding;

/// The tests outside `rules_2` hold the first rules, which never change.
const BENCH_RULES: benchproof_rules::RulesVersion = benchproof_rules::RulesVersion::V1;
