//! What the runs of one evaluation have spent together, over all the times that it was started.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use benchproof_formats::count;
use benchproof_rules::records::{Price, Request};
use benchproof_rules::{Fraction, Label, cost_of_requests};
use serde::{Deserialize, Serialize};

use crate::machine::{locked, read_json, unix_now, write_json};
use crate::{Result, SharedBudget};

/// The limits on a whole evaluation.
#[derive(Clone, Debug, Default)]
pub struct Totals {
    pub tokens: Option<u64>,
    /// US dollars, at API prices.
    pub cost: Option<Fraction>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spent {
    tokens: u64,
    /// `None` if a model has no price.
    usd: Option<Fraction>,
}

impl fmt::Display for Spent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", count(self.tokens, "token"))?;
        let usd = self.usd.iter().filter(|_| self.tokens > 0);
        usd.into_iter().try_for_each(|usd| write!(f, ", ${}", usd.rounded(2)))
    }
}

pub(super) struct Meter {
    /// The log cannot tell, as it never gets a run that was cut short.
    file: PathBuf,
    limits: Totals,
    prices: Vec<Price>,
    by_run: Mutex<BTreeMap<String, Spent>>,
}

impl Meter {
    pub(super) fn open(file: PathBuf, limits: Totals, prices: Vec<Price>) -> Result<Arc<Self>> {
        let by_run = Mutex::new(read_json(&file)?.unwrap_or_default());
        Ok(Arc::new(Self { file, limits, prices, by_run }))
    }

    pub(super) fn price_of(&self, model: Option<&Label>) -> Option<&Price> {
        self.prices.iter().find(|price| Some(&price.model) == model)
    }

    pub(super) fn total(&self) -> Spent {
        let by_run = locked(&self.by_run);
        let tokens = by_run.values().map(|it| it.tokens).fold(0, u64::saturating_add);
        Spent { tokens, usd: by_run.values().map(|it| it.usd.as_ref()).sum() }
    }

    pub(super) fn is_spent(&self) -> bool {
        let (Totals { tokens, cost }, by_run) = (&self.limits, locked(&self.by_run));
        let used = by_run.values().map(|it| it.tokens).fold(0, u64::saturating_add);
        let priced = || by_run.values().flat_map(|it| &it.usd).sum::<Fraction>();
        tokens.is_some_and(|limit| used >= limit) || cost.as_ref().is_some_and(|it| priced() >= *it)
    }

    /// `requests` are all of the run's, so they replace what was noted of it before.
    fn note(&self, run: &str, model: Option<&Label>, requests: &[Request]) {
        let tokens = requests.iter().map(|it| it.tokens.all()).fold(0, u64::saturating_add);
        let mut by_run = locked(&self.by_run);
        if tokens > by_run.get(run).map_or(0, |it| it.tokens) {
            let cost = |own| cost_of_requests(own, &self.prices, requests, unix_now());
            by_run.insert(run.to_owned(), Spent { tokens, usd: self.price_of(model).map(cost) });
            // A full disk will stop the run soon enough, and the next note writes all again.
            drop(write_json(&self.file, &*by_run));
        }
    }

    pub(super) fn share(self: &Arc<Self>, run: &str, model: Option<&Label>) -> SharedBudget {
        let (meter, run, model) = (Arc::clone(self), run.to_owned(), model.cloned());
        SharedBudget {
            is_limited: self.limits.tokens.is_some() || self.limits.cost.is_some(),
            spend: Arc::new(move |requests| {
                meter.note(&run, model.as_ref(), requests);
                meter.is_spent()
            }),
        }
    }
}
