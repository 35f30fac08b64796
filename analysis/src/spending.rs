//! What a row's samples took, in money, time and tokens.

use benchproof_rules::records::Tokens;
use benchproof_rules::{Bill, Fraction, Ledger, RowTally};

use crate::statistics::average;

/// Means over the samples that state each figure. Usage that is not complete is left out.
#[derive(Clone, Debug, PartialEq)]
pub struct Spending {
    pub usd: Option<Fraction>,
    /// The samples that `usd` is the mean of.
    pub priced: u64,
    /// As the harnesses of reported trials stated it.
    pub stated_usd: Option<Fraction>,
    pub minutes: Option<f64>,
    pub steps: Option<f64>,
    pub tokens: Option<f64>,
    /// The share of all input that was read from a cache.
    pub cache_hit_rate: Option<f64>,
    pub cost_index: Option<f64>,
}

impl Spending {
    /// By the signed prices, or without those as stated.
    pub fn cost(&self) -> Option<&Fraction> {
        self.usd.as_ref().or(self.stated_usd.as_ref())
    }

    pub(crate) fn of(ledger: &Ledger, tally: &RowTally<'_>) -> Self {
        let metered = || tally.samples().filter(|run| run.usage.is_some_and(|it| it.complete));
        let (mut total, mut priced) = (Bill::default(), 0);
        for bill in metered().filter_map(|run| ledger.bill_for(run)) {
            total.add(&bill);
            priced += 1;
        }
        let usd = total.usd().checked_div(&priced.into());
        let minutes = average(tally.samples().filter_map(|run| run.minutes()));
        let tokens = || metered().filter_map(|run| Some(run.usage?.total));
        let sum: Tokens = tokens().sum();
        let stated: Vec<_> =
            tally.samples().filter_map(|run| run.trial?.cost_usd.as_ref()).collect();
        let stated_usd =
            stated.iter().copied().sum::<Fraction>().checked_div(&(stated.len() as u64).into());
        // A harness that does not count the cache writes 0, or nothing.
        let counts_cache = sum.prompt() > sum.input || metered().any(|run| run.trial.is_none());
        Self {
            cost_index: usd
                .as_ref()
                .or(stated_usd.as_ref())
                .zip(minutes)
                .map(|(usd, time)| cost_index(usd.to_f64(), time)),
            usd,
            priced,
            stated_usd,
            minutes,
            steps: average(tally.samples().filter_map(|run| Some(run.steps? as f64))),
            tokens: average(tokens().map(|tokens| tokens.all() as f64)),
            cache_hit_rate: (counts_cache && sum.prompt() > 0)
                .then(|| sum.cache_read as f64 / sum.prompt() as f64),
        }
    }
}

/// Codex Radar's: $1 in 10 minutes is 100, and 1.35 times the time weighs as 2.5 times the price.
fn cost_index(usd: f64, minutes: f64) -> f64 {
    usd * libm::pow(minutes / 10.0, libm::log(2.5) / libm::log(1.35)) * 100.0
}
