//! The fuzz targets' checks, on their seeds and on seeded random edits of those.

use std::fs;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};

use crate::support::checkout;

#[allow(unreachable_pub)]
#[path = "../../../fuzz/src"]
mod checks {
    pub(super) mod containers;
    pub(super) mod formats;
    pub(super) mod gate;
    pub(super) mod proxy;
    pub(super) mod signer;
    pub(super) mod store;
}

/// Bytes that mean something to one reader or another.
const MARKS: &[u8] = b"\0\n\r \"'\\,;:./<>[]{}()&%+-=019e\x7f\xc3\xff";

fn holds(name: &str, check: fn(&[u8]) -> bool) {
    let files = fs::read_dir(checkout("fuzz/seeds").join(name)).unwrap();
    let mut seeds: Vec<_> = files.map(|file| fs::read(file.unwrap().path()).unwrap()).collect();
    seeds.sort();
    for seed in &seeds {
        assert!(check(seed), "a seed is refused: {}", seed.escape_ascii());
    }

    // An edit puts a mark, a slice of the input or nothing in the place of up to three bytes.
    let slice = (any::<Index>(), 0..40_usize);
    let edit = (any::<Index>(), 0..4_usize, prop::option::of(select(MARKS)), slice);
    let config = ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let edited = (select(seeds), prop::collection::vec(edit, 1..4));
    let outcome = TestRunner::new(config).run(&edited, |(mut input, edits)| {
        for (place, cut, mark, (from, length)) in edits {
            let slice = input[from.index(input.len())..].iter().copied().take(length);
            let (new, start) =
                (mark.map_or(slice.collect(), |it| vec![it]), place.index(input.len()));
            input.splice(start..input.len().min(start + cut), new);
        }
        check(&input);
        Ok(())
    });
    outcome.unwrap();
}

macro_rules! targets {
    ($($module:ident: $($target:ident),+;)+) => {$($(
        #[test]
        fn $target() {
            holds(stringify!($target), checks::$module::$target);
        }
    )+)+};
}

targets! {
    store: bundle, node, pack;
    signer: attestation, note, tile;
    formats: patch, report, results, table, task, trajectory;
    containers: compose, image, layer;
    proxy: call;
    gate: source, trace;
}
