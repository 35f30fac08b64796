//! Submissions and reported trials, in the one form that a board reads.

use std::iter::from_fn;
use std::ops::Range;

use benchproof_objects::Id;
use rayon::prelude::*;
use serde::Serialize;

use crate::ledger::cost::{Bill, TimedTokens};
use crate::ledger::imports::LoggedTrial;
use crate::records::{Contestant, Policy, ReportedTrial, Tier, Usage};
use crate::{Fraction, Label, Ledger, LoggedClaim, LoggedGrade, Standing, SubmittedRun};

/// Enough to keep every core busy, while few runs are in memory.
const PAGES_AT_ONCE: usize = 32;

/// One run of one task, whether submitted, reported or abandoned, and what became of it under a
/// policy.
#[derive(Clone, Copy, Debug)]
pub struct Run<'a> {
    /// The position and id of the record that holds it.
    pub index: u64,
    pub id: Id,
    /// Its place within an import; otherwise 0.
    pub part: usize,
    pub benchmark: &'a Label,
    pub task: &'a Label,
    pub contestant: &'a Contestant,
    pub agent_version: Option<&'a Label>,
    pub status: Status,
    /// Only of a sample, or of one that newer samples have pushed out.
    pub reward: Option<&'a Fraction>,
    /// The grade that gave the reward.
    pub grade: Option<&'a LoggedGrade>,
    /// When it was logged; or when a reported trial finished, if it says.
    pub time: u64,
    pub duration_ms: Option<u64>,
    pub steps: Option<u64>,
    pub usage: Option<&'a Usage>,
    /// All that was imported of it, if it is a reported trial.
    pub trial: Option<&'a ReportedTrial>,
    pub(super) tokens_by_time: Option<&'a TimedTokens>,
    /// Whether it gives a contestant outside the line-up a row.
    pub(super) makes_row: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Sample,
    /// Newer samples have pushed it out of the window.
    Superseded,
    Waiting,
    Error,
    Abandoned,
    Frozen,
    NotComparable,
    Disputed,
    Void,
    Probation,
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl<'a> Run<'a> {
    fn abandoned(claim: &'a LoggedClaim) -> Self {
        Self {
            index: claim.index,
            id: claim.id.into(),
            part: 0,
            benchmark: &claim.benchmark,
            task: &claim.task,
            contestant: &claim.contestant,
            agent_version: None,
            status: Status::Abandoned,
            reward: None,
            grade: None,
            time: claim.time,
            duration_ms: None,
            steps: None,
            usage: None,
            trial: None,
            tokens_by_time: None,
            makes_row: true,
        }
    }

    /// Log order.
    pub fn place(&self) -> (u64, usize) {
        (self.index, self.part)
    }

    pub fn minutes(&self) -> Option<f64> {
        Some(self.duration_ms? as f64 / 60_000.0)
    }
}

impl Ledger {
    /// The runs of the policy's tier, before the window is applied. Those that can be samples
    /// come newest first.
    pub fn runs<'a>(&'a self, policy: &Policy) -> Box<dyn Iterator<Item = Run<'a>> + 'a> {
        if policy.tier == Tier::Reported {
            return Box::new(self.reported_runs(policy.comparable_only).rev());
        }
        let (all, abandoned) = (self.submissions(), self.abandoned_claims(policy));
        let (mut spans, policy) = (all.spans(), policy.clone());
        let some_pages = move || {
            let runs_in = |span: Range<usize>| -> Vec<_> {
                let runs = span.flat_map(|at| self.runs_of(&all[at])).rev();
                runs.filter_map(|run| self.regraded_run(&run, &policy)).collect()
            };
            let newest = spans.split_off(spans.len().saturating_sub(PAGES_AT_ONCE));
            let runs: Vec<_> = newest.into_par_iter().rev().map(runs_in).collect();
            (!runs.is_empty()).then_some(runs)
        };
        Box::new(from_fn(some_pages).flatten().flatten().chain(abandoned.map(Run::abandoned)))
    }

    fn regraded_run<'a>(&'a self, run: &SubmittedRun<'a>, policy: &Policy) -> Option<Run<'a>> {
        let (status, graded) = match self.standing(run, policy) {
            Standing::Sample { reward, grade } => (Status::Sample, Some((reward, grade))),
            Standing::Waiting => (Status::Waiting, None),
            Standing::Error => (Status::Error, None),
            Standing::Disputed => (Status::Disputed, None),
            Standing::Abandoned => (Status::Abandoned, None),
            Standing::Frozen => (Status::Frozen, None),
            Standing::NotComparable => (Status::NotComparable, None),
            Standing::Void => (Status::Void, None),
            Standing::Probation => (Status::Probation, None),
            Standing::Unscored | Standing::Quarantined => return None,
        };
        let (submission, (reward, grade)) = (run.submission, graded.unzip());
        Some(Run {
            index: submission.index,
            id: submission.id.into(),
            part: 0,
            benchmark: &run.benchmark.name,
            task: &run.task.task.name,
            contestant: &submission.contestant,
            agent_version: submission.agent_version.as_ref(),
            status,
            reward,
            grade,
            time: submission.time,
            duration_ms: submission.duration_ms,
            steps: submission.steps,
            usage: submission.usage.as_ref(),
            trial: None,
            tokens_by_time: Some(&submission.tokens_by_time),
            makes_row: !submission.rules.has_probation()
                || !matches!(status, Status::Void | Status::Probation),
        })
    }

    fn reported_runs(&self, comparable_only: bool) -> impl DoubleEndedIterator<Item = Run<'_>> {
        let imports = self.imports().filter(|import| self.benchmark(&import.benchmark).is_some());
        imports.flat_map(move |import| {
            import.trials.iter().enumerate().map(
                move |(part, LoggedTrial(trial, tokens_by_time))| {
                    let status = match trial.reward {
                        _ if comparable_only && !trial.comparable => Status::NotComparable,
                        Some(_) => Status::Sample,
                        None => Status::Error,
                    };
                    Run {
                        index: import.index,
                        id: import.id.into(),
                        part,
                        benchmark: &import.benchmark,
                        task: &trial.task,
                        contestant: &trial.contestant,
                        agent_version: trial.agent_version.as_ref(),
                        status,
                        reward: trial.reward.as_ref().filter(|_| status == Status::Sample),
                        grade: None,
                        time: trial.finished_at.unwrap_or(import.time),
                        duration_ms: trial.duration_ms,
                        steps: trial.steps,
                        usage: trial.usage.as_ref(),
                        trial: Some(trial),
                        tokens_by_time: Some(tokens_by_time),
                        makes_row: true,
                    }
                },
            )
        })
    }

    pub fn bill_for(&self, run: &Run<'_>) -> Option<Bill<'_>> {
        run.usage?;
        self.bill(run.contestant.model.as_ref()?, run.index, run.tokens_by_time?)
    }

    /// In US dollars. `None` if it states no usage, or one of its models has never had a price.
    pub fn cost_of(&self, run: &Run<'_>) -> Option<Fraction> {
        Some(self.bill_for(run)?.usd())
    }
}
