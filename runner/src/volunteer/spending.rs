//! Limits on what a run may spend, in the form that the user gives them.

use std::path::{PathBuf, absolute};
use std::sync::Arc;
use std::time::Duration;

use benchproof_formats::settings::{self, PricesFile};
use benchproof_rules::records::{Price, Request};
use benchproof_rules::{Fraction, Label, Ledger, cost_of_requests};
use serde::{Deserialize, Serialize};

use super::error::{Error, Result};
use super::host::Host;
use crate::machine::unix_now;
use crate::{Budget, CostLimit, Job};

/// A run's folder keeps this as `budget.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spending {
    pub max_tokens: Option<u64>,
    /// US dollars, at API prices.
    pub max_cost: Option<Fraction>,
    /// A file of prices. Without one, those in the host's log are used.
    pub prices: Option<PathBuf>,
    pub max_time: Option<Duration>,
}

impl Spending {
    pub(super) fn budget_for(&self, host: &dyn Host, job: &Job) -> Result<Budget> {
        let earlier = job.folder.map(|it| it.budget()).transpose()?.flatten();
        let limits = self.over(earlier.unwrap_or_default())?;
        let cost = limits.max_cost.clone().map(|usd| limits.cost_limit(host, usd, job));
        let cost = cost.transpose()?;
        if let Some(folder) = job.folder.filter(|_| limits != Self::default()) {
            folder.keep_budget(&limits)?;
        }
        let shared = job.budget.shared.clone();
        Ok(Budget { tokens: limits.max_tokens, time: limits.max_time, cost, shared })
    }

    /// A resumed run keeps each of its earlier limits that is not given anew.
    fn over(&self, earlier: Self) -> Result<Self> {
        Ok(Self {
            max_tokens: self.max_tokens.or(earlier.max_tokens),
            max_cost: self.max_cost.clone().or(earlier.max_cost),
            prices: self.prices.as_ref().map(absolute).transpose()?.or(earlier.prices),
            max_time: self.max_time.or(earlier.max_time),
        })
    }

    fn cost_limit(&self, host: &dyn Host, usd: Fraction, job: &Job) -> Result<CostLimit> {
        let prices = match &self.prices {
            Some(path) => PriceList(settings::read::<PricesFile>(path)?.0.models),
            None => host.archive()?.map(|it| PriceList::of(it.ledger())).unwrap_or_default(),
        };
        let model = job.model.clone();
        prices.cost(model.as_ref(), &[])?;
        let price = move |it: &[Request]| prices.cost(model.as_ref(), it).unwrap_or_default();
        Ok(CostLimit { usd, price: Arc::new(price) })
    }
}

#[derive(Default)]
pub(super) struct PriceList(Vec<Price>);

impl PriceList {
    pub(super) fn of(ledger: &Ledger) -> Self {
        Self(ledger.prices().map(|(_, price)| price.clone()).collect())
    }

    /// In US dollars, for a run of `model`.
    pub(super) fn cost(&self, model: Option<&Label>, requests: &[Request]) -> Result<Fraction> {
        let own = self.0.iter().find(|price| Some(&price.model) == model);
        let own = own.ok_or_else(|| Error::NoPrice { model: model.cloned() })?;
        Ok(cost_of_requests(own, &self.0, requests, unix_now()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_limit_replaces_only_its_own_kind() {
        let max_time = Some(Duration::from_secs(60));
        let earlier = Spending { max_tokens: Some(1), max_time, ..Spending::default() };
        let given = Spending { max_tokens: Some(2), ..Spending::default() };
        assert_eq!(given.over(earlier).unwrap(), Spending { max_time, ..given });
    }
}
