//! The flags that limit what a run may spend.

use std::path::{PathBuf, absolute};
use std::sync::Arc;
use std::time::Duration;

use benchproof_formats::settings::{self, PricesFile};
use benchproof_rules::records::{Price, Request};
use benchproof_rules::{Fraction, cost_of_requests};
use benchproof_runner::{Budget, CostLimit, Job};
use serde::{Deserialize, Serialize};

use crate::context::{Context, now};
use crate::failure::{Failure, Result};
use crate::known_task::archive_if_any;
use crate::running::duration;

#[derive(clap::Args, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct BudgetFlags {
    /// Stop once the agent and its subagents have used this many tokens, cached ones included
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_tokens: Option<u64>,
    /// Stop once they have cost this many US dollars, at API prices
    #[arg(long, value_name = "USD", value_parser = Fraction::from_decimal)]
    max_cost: Option<Fraction>,
    /// A file of prices for --max-cost [default: those of your hub or store]
    #[arg(long, value_name = "FILE", requires = "max_cost")]
    prices: Option<PathBuf>,
    /// Stop after this long, such as `30m` or `1h30m`
    #[arg(long, value_name = "TIME", value_parser = duration)]
    max_time: Option<Duration>,
}

impl BudgetFlags {
    /// A resumed run keeps each of its earlier limits that is not given anew.
    pub(crate) fn for_job(&self, context: &Context, job: &Job) -> Result<Budget> {
        let earlier: Self =
            job.folder.map(|it| it.budget()).transpose()?.flatten().unwrap_or_default();
        let flags = Self {
            max_tokens: self.max_tokens.or(earlier.max_tokens),
            max_cost: self.max_cost.clone().or(earlier.max_cost),
            prices: self.prices.as_ref().map(absolute).transpose()?.or(earlier.prices),
            max_time: self.max_time.or(earlier.max_time),
        };
        let cost =
            flags.max_cost.clone().map(|usd| flags.cost_limit(context, usd, job)).transpose()?;
        if let Some(folder) = job.folder.filter(|_| flags != Self::default()) {
            folder.keep_budget(&flags)?;
        }
        Ok(Budget { tokens: flags.max_tokens, time: flags.max_time, cost })
    }

    fn cost_limit(&self, context: &Context, usd: Fraction, job: &Job) -> Result<CostLimit> {
        let prices: Vec<Price> = match &self.prices {
            Some(path) => settings::read::<PricesFile>(path)?.0.models,
            None => {
                let archive = archive_if_any(context)?;
                archive.iter().flat_map(|it| it.ledger().prices()).map(|it| it.1.clone()).collect()
            }
        };
        let model = job.model.as_deref().unwrap_or("a run with no --model");
        let Some(price) = prices.into_iter().find(|price| *price.model == *model) else {
            return Err(Failure::input(format!("no price is known for {model}"))
                .hint("pass --prices FILE, or use --max-tokens"));
        };
        let price = Arc::new(move |requests: &[Request]| cost_of_requests(&price, requests, now()));
        Ok(CostLimit { usd, price })
    }
}
