//! What the runs of one evaluation have spent together, over all the times that it was started.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use benchproof_formats::count;
use benchproof_rules::records::Request;
use benchproof_rules::{Fraction, Label};
use benchproof_store::durable;
use serde::{Deserialize, Serialize};

use crate::SharedBudget;
use crate::machine::{locked, read_json, write_json};
use crate::volunteer::error::Result;
use crate::volunteer::spending::PriceList;

/// The limits on a whole evaluation.
#[derive(Clone, Debug, Default)]
pub struct Totals {
    pub tokens: Option<u64>,
    /// US dollars, at API prices.
    pub cost: Option<Fraction>,
}

#[derive(Clone, Debug, PartialEq)]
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

/// One run's file. It holds no cost, since prices may be given later.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Used {
    model: Option<Label>,
    requests: Vec<Request>,
}

pub(super) struct Meter {
    /// The log cannot tell, as it never gets a run that was cut short.
    folder: PathBuf,
    limits: Totals,
    prices: PriceList,
    by_file: Mutex<BTreeMap<PathBuf, Spent>>,
}

impl Meter {
    pub(super) fn open(folder: PathBuf, limits: Totals, prices: PriceList) -> Result<Arc<Self>> {
        durable::create_folder(&folder)?;
        let meter = Self { folder, limits, prices, by_file: Mutex::default() };
        for entry in meter.folder.read_dir()? {
            let file = Some(entry?.path()).filter(|it| it.extension() == Some("json".as_ref()));
            if let Some(file) = file
                && let Some(used) = read_json::<Used>(&file)?
            {
                meter.check_price(used.model.as_ref())?;
                locked(&meter.by_file).insert(file, meter.spent_by(&used));
            }
        }
        Ok(Arc::new(meter))
    }

    /// A limit on the cost holds only if every model in the folder has a price.
    pub(super) fn check_price(&self, model: Option<&Label>) -> Result<()> {
        self.limits.cost.as_ref().map_or(Ok(()), |_| self.prices.cost(model, &[]).map(drop))
    }

    fn spent_by(&self, Used { model, requests }: &Used) -> Spent {
        let tokens = requests.iter().map(|it| it.tokens.all()).fold(0, u64::saturating_add);
        Spent { tokens, usd: self.prices.cost(model.as_ref(), requests).ok() }
    }

    pub(super) fn total(&self) -> Spent {
        let by_file = locked(&self.by_file);
        let tokens = by_file.values().map(|it| it.tokens).fold(0, u64::saturating_add);
        Spent { tokens, usd: by_file.values().map(|it| it.usd.as_ref()).sum() }
    }

    pub(super) fn is_spent(&self) -> bool {
        let (Totals { tokens, cost }, spent) = (&self.limits, self.total());
        tokens.is_some_and(|limit| spent.tokens >= limit)
            || cost.as_ref().zip(spent.usd).is_some_and(|(limit, usd)| usd >= *limit)
    }

    /// `used` is all of the run's, so it replaces what was noted of it before.
    fn note(&self, file: &PathBuf, used: &Used) {
        let (spent, mut by_file) = (self.spent_by(used), locked(&self.by_file));
        if spent.tokens > by_file.get(file).map_or(0, |it| it.tokens) {
            by_file.insert(file.clone(), spent);
            // A full disk will stop the run soon enough.
            drop(write_json(file, used));
        }
    }

    pub(super) fn share(self: &Arc<Self>, run: &str, model: Option<&Label>) -> SharedBudget {
        let (meter, model) = (Arc::clone(self), model.cloned());
        let file = self.folder.join(format!("{run}.json"));
        SharedBudget {
            is_limited: self.limits.tokens.is_some() || self.limits.cost.is_some(),
            spend: Arc::new(move |requests| {
                meter.note(&file, &Used { model: model.clone(), requests: requests.to_vec() });
                meter.is_spent()
            }),
        }
    }
}
