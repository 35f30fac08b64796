//! Building a submission, for the runner and for a gateway that relays another tool's run.
//!
//! A run has been paid for by now, so what is too large for a log is shortened, and never refused.

use std::collections::BTreeMap;

use benchproof_formats::RunFiles;
use benchproof_objects::{Link, Node, RelativePath, Result, canonical_json, encode};
use benchproof_rules::records::{
    Agent, Ending, Network, Observed, PRICE_STEP_MINUTES, Redaction, Request, Requests, Statement,
    Submission, Tokens, Usage,
};
use benchproof_rules::{Label, MAX_LIST_NODE_BYTES, MAX_SMALL_NODE_BYTES};

use crate::upload::Draft;

/// The rest of a record is a few names and numbers.
const MAX_REDACTIONS_BYTES: usize = MAX_SMALL_NODE_BYTES / 2;
/// Stands for the files whose redactions do not fit in the record.
const OTHER_FILES: &str = "other-files";

/// What is known of every run, whoever ran it.
pub struct FinishedRun<'a> {
    pub task: Label,
    pub statement: Link<Statement>,
    pub agent: Agent,
    pub ending: Ending,
    pub files: &'a RunFiles,
    /// The task's tests are hidden, so the files are only committed to in public.
    pub withhold: bool,
    pub tokens: Option<TokensUsed>,
}

pub struct TokensUsed {
    pub total: Tokens,
    pub complete: bool,
    /// Empty if they are not known.
    pub requests: Vec<Request>,
}

impl Draft {
    /// Stores the run's files and nodes. The record's other fields say that nothing was observed,
    /// so the caller fills in those that it knows.
    pub fn submission(&mut self, run: FinishedRun<'_>) -> Result<Submission> {
        Ok(Submission {
            task: run.task,
            statement: run.statement,
            claim: None,
            image: None,
            agent: self.objects.put_node(&fitted_agent(run.agent))?,
            model: None,
            effort: None,
            observed: Observed::default(),
            limits: None,
            sandbox: None,
            network: Network::Closed,
            drifted: false,
            redteam: false,
            ending: run.ending,
            artifacts: self.hold_with(&run.files.artifacts, &run.files.bulk, run.withhold)?,
            evidence: self.hold(&run.files.evidence, run.withhold)?,
            redactions: fitted_redactions(&run.files.redactions)?,
            usage: run.tokens.map(|tokens| self.usage(tokens)).transpose()?,
            started_at: None,
            duration_ms: None,
            steps: None,
        })
    }

    fn usage(&mut self, TokensUsed { total, complete, requests }: TokensUsed) -> Result<Usage> {
        let mut list = Requests { requests };
        if !fits(&list, MAX_LIST_NODE_BYTES) {
            list = by_price_step(&list);
        }
        // Only times that span months get here. With no list, all counts at the run's start.
        let is_whole = fits(&list, MAX_LIST_NODE_BYTES);
        let list = (is_whole && !list.requests.is_empty()).then_some(list);
        let requests = list.map(|node| self.objects.put_node(&node)).transpose()?;
        Ok(Usage { total, complete: complete && is_whole, requests })
    }
}

fn fits(node: &impl Node, limit: usize) -> bool {
    encode(node).is_ok_and(|bytes| bytes.len() <= limit)
}

/// A command is free text, which belongs in the evidence: a node can be neither withheld nor removed.
fn fitted_agent(agent: Agent) -> Agent {
    let agent = Agent { command: None, ..agent };
    if fits(&agent, MAX_SMALL_NODE_BYTES) { agent } else { Agent { allowed_hosts: None, ..agent } }
}

/// Sums the requests that no price can tell apart, which leaves the cost as it is.
fn by_price_step(list: &Requests) -> Requests {
    let step = u64::from(PRICE_STEP_MINUTES) * 60;
    let mut sums = BTreeMap::new();
    for it in &list.requests {
        let (time, context) = (it.time.map(|time| time - time % step), Some(it.context_step()));
        let empty = || Request { time, model: it.model.clone(), context, ..Request::default() };
        let sum = sums.entry((time, &it.model, context)).or_insert_with(empty);
        sum.tokens = sum.tokens + it.tokens;
        sum.cache_write_1h = sum.cache_write_1h.saturating_add(it.cache_write_1h);
    }
    Requests { requests: sums.into_values().collect() }
}

/// The first that fit, and then the sum of the rest for each kind.
fn fitted_redactions(all: &[Redaction]) -> Result<Vec<Redaction>> {
    let (mut listed, mut rest, mut bytes) = (Vec::new(), BTreeMap::<Label, u64>::new(), 0);
    for redaction in all {
        bytes += canonical_json(redaction).map_or(MAX_REDACTIONS_BYTES, |json| json.len()) + 1;
        match bytes <= MAX_REDACTIONS_BYTES {
            true => listed.push(redaction.clone()),
            false => *rest.entry(redaction.what.clone()).or_default() += redaction.count,
        }
    }
    for (what, count) in rest {
        listed.push(Redaction { file: RelativePath::new(OTHER_FILES)?, what, count });
    }
    Ok(listed)
}
