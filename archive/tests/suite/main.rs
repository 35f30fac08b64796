#![allow(clippy::unwrap_used)]

#[allow(dead_code, reason = "the ledger's own tests use the rest")]
#[path = "../../../rules/tests/suite/bench.rs"]
mod bench;
mod cache;
mod log;
mod queue;
mod submissions;
mod witness;

use std::error::Error;

use benchproof_objects::Id;
use benchproof_signer::{Checkpoint, Leaf, Leaves, SecretKey, SignedCheckpoint};

const BENCH_RULES: benchproof_rules::RulesVersion = benchproof_rules::RulesVersion::NEWEST;
const ORIGIN: &str = "example.org/log";

fn key(seed: u8) -> SecretKey {
    SecretKey::from_seed(&[seed; 32])
}

fn leaves(range: std::ops::Range<u64>) -> Vec<Leaf> {
    range.map(|time| Leaf { attestation: Id::of(&time.to_le_bytes()), time }).collect()
}

/// A log in memory, and its checkpoint as signed by `key(0)`.
fn history(leaves: &[Leaf]) -> (Leaves, SignedCheckpoint) {
    let mut all = Leaves::default();
    leaves.iter().for_each(|leaf| all.push(*leaf).unwrap());
    let checkpoint =
        Checkpoint { origin: ORIGIN.into(), size: all.size(), root: all.tree().root() };
    (all, checkpoint.sign(&key(0)).unwrap())
}

/// The error with all its causes.
fn told<T: std::fmt::Debug>(result: Result<T, impl Error>) -> String {
    let error = result.unwrap_err();
    let chain = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
