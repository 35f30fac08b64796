//! What a run cost, from its token counters and the signed prices.

use std::collections::BTreeMap;

use benchproof_objects::Source;
use serde::{Deserialize, Serialize};

use super::refusal::require;
use crate::ledger::admit::NewEntry;
use crate::ledger::history::History;
use crate::records::{
    MINUTES_A_DAY, PRICE_STEP_MINUTES, Peak, Price, Prices, Request, Tokens, Usage, Weekday,
};
use crate::{Fraction, Label, Ledger, LoggedSubmission, Refusal};

const STEP_SECONDS: u64 = PRICE_STEP_MINUTES as u64 * 60;

/// Each model's prices, each with the first position that it holds for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct PriceBook(BTreeMap<Label, History<(u64, Price)>>);

/// A run's tokens, by the quarter of an hour in which they were spent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct TimedTokens(Vec<(u64, Tokens)>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cost {
    pub usd: Fraction,
    /// Whether the run says that its usage is complete.
    pub complete: bool,
}

/// Tokens under one price. Bills add up as whole numbers, which is far quicker than as money.
#[derive(Clone, Copy, Debug)]
pub struct Bill<'a> {
    /// The position of the record that set the price.
    pub prices: u64,
    price: &'a Price,
    full: Tokens,
    off_peak: Tokens,
}

impl TimedTokens {
    /// A request with no time counts at `start`. So does everything, if the requests do not add up
    /// to the total.
    pub(crate) fn read(
        usage: Option<Usage>,
        start: u64,
        nodes: &impl Source,
    ) -> Result<Self, Refusal> {
        let Some(usage) = usage else { return Ok(Self::default()) };
        let listed = usage.requests.map(|requests| nodes.node(requests)).transpose()?;
        let mut steps: BTreeMap<u64, Tokens> = BTreeMap::new();
        for request in listed.iter().flat_map(|listed| &listed.requests) {
            let spent = steps.entry(request.time.unwrap_or(start) / STEP_SECONDS).or_default();
            *spent = *spent + request.tokens;
        }
        if steps.values().copied().sum::<Tokens>() == usage.total {
            Ok(Self(steps.into_iter().collect()))
        } else {
            Ok(Self(vec![(start / STEP_SECONDS, usage.total)]))
        }
    }
}

impl<'a> Bill<'a> {
    fn new(prices: u64, price: &'a Price, tokens_by_time: &TimedTokens) -> Self {
        let mut bill = Self { prices, price, full: Tokens::default(), off_peak: Tokens::default() };
        for (step, tokens) in &tokens_by_time.0 {
            let is_full = price.peak.as_ref().is_none_or(|peak| is_peak(peak, *step));
            let band = if is_full { &mut bill.full } else { &mut bill.off_peak };
            *band = *band + *tokens;
        }
        bill
    }

    pub fn add(&mut self, other: &Self) {
        (self.full, self.off_peak) = (self.full + other.full, self.off_peak + other.off_peak);
    }

    pub fn usd(&self) -> Fraction {
        let full = at_full_rate(self.price, self.full);
        match &self.price.peak {
            Some(peak) => &full + &(&at_full_rate(self.price, self.off_peak) * &peak.off_peak),
            None => full,
        }
    }
}

fn at_full_rate(price: &Price, tokens: Tokens) -> Fraction {
    let parts = [
        (&price.input, tokens.input),
        (&price.cache_read, tokens.cache_read),
        (&price.cache_write, tokens.cache_write),
        (&price.output, tokens.output),
    ];
    let millionths: Fraction = parts.map(|(rate, count)| rate * &count.into()).iter().sum();
    millionths.checked_div(&1_000_000.into()).unwrap_or_default()
}

fn is_peak(peak: &Peak, step: u64) -> bool {
    let local = (step * u64::from(PRICE_STEP_MINUTES)) as i64 + i64::from(peak.utc_offset_minutes);
    let day = local.div_euclid(MINUTES_A_DAY.into());
    let minute = local.rem_euclid(MINUTES_A_DAY.into()) as u16;
    // Day 0 was a Thursday.
    peak.days.contains(&Weekday::ALL[(day + 3).rem_euclid(7) as usize])
        && peak.hours.iter().any(|span| (span.from..span.to).contains(&minute))
}

/// For a run that is still going. A request with no time counts at `now`.
pub fn cost_of_requests(price: &Price, requests: &[Request], now: u64) -> Fraction {
    let steps = requests.iter().map(|it| (it.time.unwrap_or(now) / STEP_SECONDS, it.tokens));
    Bill::new(0, price, &TimedTokens(steps.collect())).usd()
}

impl Ledger {
    /// Each model's price from now on, with the position of its entry. Sorted by model.
    pub fn prices(&self) -> impl Iterator<Item = (u64, &Price)> {
        let latest = self
            .prices
            .0
            .values()
            .filter_map(|history| history.standing(&self.annulled).next_back());
        latest.map(|(index, (_, price))| (index, price))
    }

    /// `None` if it states no usage, or its model has never had a price.
    pub fn cost(&self, submission: &LoggedSubmission) -> Option<Cost> {
        let complete = submission.usage?.complete;
        let bill = self.bill(
            submission.contestant.model.as_ref()?,
            submission.index,
            &submission.tokens_by_time,
        )?;
        Some(Cost { usd: bill.usd(), complete })
    }

    /// Under the price in force when entry `index` was logged, or else the model's first price.
    /// So once a run has a cost, only a correction changes it.
    pub(crate) fn bill(
        &self,
        model: &Label,
        index: u64,
        tokens_by_time: &TimedTokens,
    ) -> Option<Bill<'_>> {
        let history = || {
            let all = self.prices.0.get(model).into_iter();
            all.flat_map(|history| history.standing(&self.annulled))
        };
        let (prices, (_, price)) =
            history().rfind(|(_, (since, _))| *since <= index).or_else(|| history().next())?;
        Some(Bill::new(prices, price, tokens_by_time))
    }

    pub(crate) fn check_prices(at: NewEntry, prices: &Prices) -> Result<(), Refusal> {
        require(prices.since.is_none_or(|since| since < at.index), Refusal::CorrectsTheFuture)?;
        prices.fault().map(Refusal::Prices).map_or(Ok(()), Err)
    }

    pub(crate) fn apply_prices(&mut self, at: NewEntry, prices: &Prices) {
        let since = prices.since.unwrap_or(at.index);
        for price in &prices.models {
            let history = self.prices.0.entry(price.model.clone()).or_default();
            history.push(at.index, (since, price.clone()));
        }
    }
}
