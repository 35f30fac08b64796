//! Which prices are news to a log, and what a correction changes.

use std::collections::BTreeMap;

use benchproof_archive::Archive;
use benchproof_rules::records::{Body, Policy, Prices, Tier};
use benchproof_rules::{Fraction, Ledger, RowTally};

use crate::error::Result;

/// The position that the `prices` record at `index` reaches back to, if it is a correction.
pub fn corrected_since(archive: &Archive, index: u64) -> Result<Option<u64>> {
    match archive.entry(index)?.record.body {
        Body::Prices(prices) => Ok(prices.since),
        _ => Ok(None),
    }
}

/// Without the models whose price already holds, as far back as `prices` is to reach.
pub fn new_prices(archive: &Archive, mut prices: Prices) -> Result<Prices> {
    let ledger = archive.ledger();
    for (index, old) in ledger.prices() {
        let holds_from = corrected_since(archive, index)?.unwrap_or(index);
        // A position past the end is left for admission to refuse.
        if prices.since.is_none_or(|since| (holds_from..ledger.size()).contains(&since)) {
            prices.models.retain(|new| new != old);
        }
    }
    Ok(prices)
}

/// The cost of each run that a row of either tier holds.
pub struct Costs(BTreeMap<(u64, usize), Fraction>);

impl Costs {
    pub fn of(ledger: &Ledger) -> Self {
        let tallies = [Tier::Regraded, Tier::Reported]
            .map(|tier| ledger.tally(&Policy { tier, ..ledger.policy() }));
        let runs = tallies.iter().flat_map(|tally| &tally.rows).flat_map(RowTally::runs);
        Self(runs.filter_map(|run| Some((run.place(), ledger.cost_of(run)?))).collect())
    }

    /// How many of these runs now have another cost.
    pub fn changed_in(&self, ledger: &Ledger) -> usize {
        let now = Self::of(ledger).0;
        self.0.iter().filter(|(place, cost)| now.get(place).is_some_and(|now| now != *cost)).count()
    }
}
