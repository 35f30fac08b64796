use std::sync::Arc;
use std::time::Duration;

use benchproof_rules::Fraction;
use benchproof_rules::records::{Request, Tokens};

use crate::logs::LogFormat;
use crate::{Agent, Result};

/// What the volunteer will spend on one run, subagents and earlier parts of the run included.
#[derive(Clone, Default)]
pub struct Budget {
    /// All four counters together.
    pub tokens: Option<u64>,
    pub cost: Option<CostLimit>,
    pub time: Option<Duration>,
    pub shared: Option<SharedBudget>,
}

type Spend = dyn Fn(&[Request]) -> bool + Send + Sync;

/// One run's hold on a budget that others draw on too.
#[derive(Clone)]
pub struct SharedBudget {
    /// If not, it only keeps count.
    pub(crate) is_limited: bool,
    /// Is told all of the run's requests so far, and says whether nothing is left.
    pub(crate) spend: Arc<Spend>,
}

type Price = dyn Fn(&[Request]) -> Fraction + Send + Sync;

#[derive(Clone)]
pub struct CostLimit {
    pub usd: Fraction,
    /// What these requests cost, in US dollars.
    pub price: Arc<Price>,
}

impl Budget {
    pub(super) fn counts_tokens(&self) -> bool {
        self.tokens.is_some() || self.cost.is_some() || self.shared.iter().any(|it| it.is_limited)
    }

    pub(super) fn check(&self, agent: &Agent) -> Result<()> {
        let is_unseen =
            agent.file.sealed || agent.file.hosts.is_empty() && agent.file.login.is_empty();
        if self.counts_tokens() && agent.file.log == LogFormat::None && is_unseen {
            return Err(agent.unsuited("reports no usage, so only its time can be budgeted"));
        }
        Ok(())
    }

    pub(super) fn is_spent(&self, requests: &[Request]) -> bool {
        let total: Tokens = requests.iter().map(|request| request.tokens).sum();
        self.shared.as_ref().is_some_and(|it| (it.spend)(requests))
            || self.tokens.is_some_and(|limit| total.all() >= limit)
            || self.cost.as_ref().is_some_and(|limit| (limit.price)(requests) >= limit.usd)
    }
}
