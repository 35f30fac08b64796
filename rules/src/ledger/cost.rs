//! What a run cost, from its token counters and the signed prices.

use std::collections::BTreeMap;

use benchproof_objects::{Node, Source};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::refusal::require;
use super::snapshot::as_json;
use crate::ledger::admit::NewEntry;
use crate::ledger::history::History;
use crate::records::{
    MINUTES_A_DAY, PRICE_STEP_MINUTES, Peak, Price, Prices, Request, Tokens, Usage, Weekday,
};
use crate::{Fraction, Label, Ledger, LoggedSubmission, Refusal, RulesVersion};

const STEP_SECONDS: u64 = PRICE_STEP_MINUTES as u64 * 60;

/// Each model's prices, each with the first position that it holds for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct PriceBook(#[serde(with = "as_json")] BTreeMap<Label, History<(u64, Price)>>);

/// A run's tokens, summed wherever no price can tell them apart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct TimedTokens(SmallVec<[(Tariff, Counted); 1]>);

/// All that decides which rates a request takes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Tariff {
    /// The quarter of an hour.
    step: u64,
    /// `None` is the run's own.
    model: Option<Label>,
    context: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Counted {
    tokens: Tokens,
    cache_write_1h: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cost {
    pub usd: Fraction,
    /// Whether the run says that its usage is complete.
    pub complete: bool,
}

/// Tokens with their rates. Bills add up as whole numbers, which is far quicker than as money.
#[derive(Clone, Debug, Default)]
pub struct Bill<'a>(SmallVec<[(Rates<'a>, Counted); 1]>);

#[derive(Clone, Copy, Debug)]
struct Rates<'a> {
    price: &'a Price,
    is_off_peak: bool,
    is_long: bool,
}

impl Counted {
    fn add(&mut self, other: Self) {
        self.tokens = self.tokens + other.tokens;
        self.cache_write_1h = self.cache_write_1h.saturating_add(other.cache_write_1h);
    }
}

impl TimedTokens {
    /// A request with no time counts at `start`.
    fn of(requests: &[Request], start: u64) -> Self {
        let mut sums: BTreeMap<Tariff, Counted> = BTreeMap::new();
        for request @ &Request { time, tokens, ref model, cache_write_1h, .. } in requests {
            let (step, context) = (time.unwrap_or(start) / STEP_SECONDS, request.context_step());
            let counted =
                Counted { tokens, cache_write_1h: cache_write_1h.min(tokens.cache_write) };
            sums.entry(Tariff { step, model: model.clone(), context }).or_default().add(counted);
        }
        Self(sums.into_iter().collect())
    }

    /// If the requests do not add up to the total, that counts as one short request at `start`.
    pub(crate) fn read(
        usage: Option<Usage>,
        start: u64,
        rules: RulesVersion,
        nodes: &impl Source,
    ) -> Result<Self, Refusal> {
        let Some(Usage { total, requests, .. }) = usage else { return Ok(Self::default()) };
        let listed = requests.map(|requests| nodes.node(requests)).transpose()?;
        let version = listed.as_ref().map_or(1, Node::stored_version);
        require(version <= rules.node_version(), Refusal::NeedsUpgrade)?;
        let requests = listed.map(|listed| listed.requests).unwrap_or_default();
        let adds_up = requests.iter().map(|it| it.tokens).sum::<Tokens>() == total;
        let whole = [Request { tokens: total, context: Some(0), ..Request::default() }];
        Ok(Self::of(if adds_up && !requests.is_empty() { &requests } else { &whole }, start))
    }
}

impl<'a> Bill<'a> {
    /// `price_of` is given `None` for the run's own model.
    fn new(
        tokens: &TimedTokens,
        price_of: impl Fn(Option<&Label>) -> Option<&'a Price>,
    ) -> Option<Self> {
        let mut bill = Self::default();
        for (Tariff { step, model, context }, counted) in &tokens.0 {
            let price = price_of(model.as_ref())?;
            let is_off_peak = price.peak.as_ref().is_some_and(|peak| !is_peak(peak, *step));
            let is_long = price.long_context.as_ref().is_some_and(|long| *context > long.above);
            bill.charge(Rates { price, is_off_peak, is_long }, *counted);
        }
        Some(bill)
    }

    fn charge(&mut self, rates: Rates<'a>, counted: Counted) {
        let key = |it: &Rates<'_>| (std::ptr::from_ref(it.price), it.is_off_peak, it.is_long);
        match self.0.iter_mut().find(|(known, _)| key(known) == key(&rates)) {
            Some((_, sum)) => sum.add(counted),
            None => self.0.push((rates, counted)),
        }
    }

    pub fn add(&mut self, other: &Self) {
        other.0.iter().for_each(|(rates, counted)| self.charge(*rates, *counted));
    }

    pub fn usd(&self) -> Fraction {
        let millionths: Vec<_> =
            self.0.iter().map(|(rates, counted)| rates.times(*counted)).collect();
        millionths.iter().sum::<Fraction>().checked_div(&1_000_000.into()).unwrap_or_default()
    }
}

impl Rates<'_> {
    fn times(&self, Counted { tokens, cache_write_1h }: Counted) -> Fraction {
        let (it, one_hour) = (self.price, self.price.one_hour_rate());
        let rates = match it.long_context.as_ref().filter(|_| self.is_long) {
            Some(it) => {
                [&it.input, &it.cache_read, &it.cache_write, &it.cache_write_1h, &it.output]
            }
            None => [&it.input, &it.cache_read, &it.cache_write, &one_hour, &it.output],
        };
        let brief = tokens.cache_write.saturating_sub(cache_write_1h);
        let counts = [tokens.input, tokens.cache_read, brief, cache_write_1h, tokens.output];
        let parts: Vec<_> =
            rates.into_iter().zip(counts).map(|(rate, n)| rate * &n.into()).collect();
        let full: Fraction = parts.iter().sum();
        it.peak.iter().filter(|_| self.is_off_peak).fold(full, |full, peak| &full * &peak.off_peak)
    }
}

fn is_peak(peak: &Peak, step: u64) -> bool {
    let local = (step * u64::from(PRICE_STEP_MINUTES)) as i64 + i64::from(peak.utc_offset_minutes);
    let day = local.div_euclid(MINUTES_A_DAY.into());
    let minute = local.rem_euclid(MINUTES_A_DAY.into()) as u16;
    // Day 0 was a Thursday.
    peak.days.contains(&Weekday::ALL[(day + 3).rem_euclid(7) as usize])
        && peak.hours.iter().any(|span| (span.from..span.to).contains(&minute))
}

/// For a run that is still going. A request with no time counts at `now`, and one of a model that
/// is not among `others` takes the run's own price.
pub fn cost_of_requests(own: &Price, others: &[Price], requests: &[Request], now: u64) -> Fraction {
    let price_of =
        |model: Option<&Label>| others.iter().find(|it| Some(&it.model) == model).or(Some(own));
    Bill::new(&TimedTokens::of(requests, now), price_of).unwrap_or_default().usd()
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

    /// `None` if it states no usage, or one of its models has never had a price.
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
        Bill::new(tokens_by_time, |other| {
            let all = self.prices.0.get(other.unwrap_or(model))?;
            let history = || all.standing(&self.annulled).map(|(_, it)| it);
            let in_force = history().rfind(|(since, _)| *since <= index);
            Some(&in_force.or_else(|| history().next())?.1)
        })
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
