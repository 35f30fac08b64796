//! Cells: each task with each agent, model and effort of its benchmark's line-up.

use std::collections::BTreeMap;

use benchproof_objects::Link;
use serde::{Deserialize, Serialize};

use crate::records::{Benchmark, Contestant, Multiplier, Policy, Replay, Statement};
use crate::{Attempt, Fraction, Label, Lease, Ledger, Slot, Standing, TaskVersion, Trial};

/// A new statement starts a task's cells afresh.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Cells(BTreeMap<(Slot, Link<Statement>), BTreeMap<Contestant, Past>>);

/// Places in the ledger's lists of leases and attempts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Past {
    /// The latest.
    pub(crate) lease: Option<usize>,
    /// Those that could become samples, oldest first.
    pub(crate) attempts: Vec<usize>,
}

impl Cells {
    pub(crate) fn entry(
        &mut self,
        slot: Slot,
        statement: Link<Statement>,
        contestant: &Contestant,
    ) -> &mut Past {
        self.0.entry((slot, statement)).or_default().entry(contestant.clone()).or_default()
    }

    fn of(&self, task: &TaskVersion) -> Option<&BTreeMap<Contestant, Past>> {
        self.0.get(&(task.slot, task.task.statement))
    }
}

#[derive(Clone, Copy)]
pub struct LiveCell<'a> {
    pub benchmark: &'a Benchmark,
    pub task: &'a TaskVersion,
    pub contestant: &'a Contestant,
    ledger: &'a Ledger,
    past: Option<&'a Past>,
}

#[derive(Clone, Copy, Debug)]
pub enum CellState<'a> {
    Open {
        since: u64,
    },
    Leased(&'a Lease),
    Running(&'a Lease),
    /// Its latest submission waits for a grade.
    Queued,
    Cooldown {
        until: u64,
    },
}

impl CellState<'_> {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Open { .. } => "open",
            Self::Leased(_) => "leased",
            Self::Running(_) => "running",
            Self::Queued => "queued",
            Self::Cooldown { .. } => "cooldown",
        }
    }
}

impl Ledger {
    /// Sorted by task, agent, model and effort.
    pub fn cells<'a>(&'a self, benchmark: &'a Benchmark) -> impl Iterator<Item = LiveCell<'a>> {
        let tasks = self.tasks().filter(|task| task.task.benchmark == benchmark.name);
        tasks.filter(|task| self.has_cells(task)).flat_map(move |task| {
            let pasts = self.cells.of(task);
            benchmark.lineup.iter().map(move |contestant| {
                let past = pasts.and_then(|pasts| pasts.get(contestant));
                LiveCell { benchmark, task, contestant, ledger: self, past }
            })
        })
    }

    pub fn cell(&self, benchmark: &Label, task: &Label, who: &Contestant) -> Option<LiveCell<'_>> {
        let task = self.task(benchmark, task).filter(|task| self.has_cells(task))?;
        let benchmark = self.benchmark(benchmark)?;
        let contestant = benchmark.lineup.get(who)?;
        let past = self.cells.of(task).and_then(|pasts| pasts.get(contestant));
        Some(LiveCell { benchmark, task, contestant, ledger: self, past })
    }

    /// The policy in force, for asking whether one trial is a sample. Whatever the board counts,
    /// only a comparable run fills a cell or earns points.
    pub fn sampling(&self) -> Policy {
        Policy { comparable_only: true, ..self.policy() }
    }

    fn has_cells(&self, task: &TaskVersion) -> bool {
        self.is_on_board(task) && matches!(task.task.replay, Replay::Possible { .. })
    }
}

impl<'a> LiveCell<'a> {
    pub fn state(&self, now: u64) -> CellState<'a> {
        self.state_under(&self.ledger.sampling(), now)
    }

    /// For many cells in a row: `sampling` is [`Ledger::sampling`].
    pub fn state_under(&self, sampling: &Policy, now: u64) -> CellState<'a> {
        let ledger = self.ledger;
        let lease = self.past.and_then(|past| ledger.leases().get(past.lease?));
        match lease.filter(|lease| ledger.is_held(lease, now)) {
            Some(lease) if lease.starts.is_empty() => return CellState::Leased(lease),
            Some(lease) => return CellState::Running(lease),
            None => {}
        }
        let time_of = |index| ledger.entry(index).map_or(0, |entry| entry.time);
        let Some(latest) = self.latest_first().find(|trial| !trial.attempt.late) else {
            return CellState::Open { since: time_of(self.task.index) };
        };
        match ledger.standing(&latest, sampling) {
            Standing::Waiting => CellState::Queued,
            Standing::Sample { verdict, .. } => {
                // An equal patch may have been graded before this one came.
                let graded = time_of(verdict.index).max(latest.attempt.time);
                match graded.saturating_add(self.benchmark.terms.cooldown_seconds.into()) {
                    until if now < until => CellState::Cooldown { until },
                    since => CellState::Open { since },
                }
            }
            _ => CellState::Open { since: latest.attempt.time },
        }
    }

    /// Latest first, each with its reward.
    pub fn samples(&self, sampling: &Policy) -> impl Iterator<Item = (&'a Attempt, &'a Fraction)> {
        self.latest_first().filter_map(|trial| match self.ledger.standing(&trial, sampling) {
            Standing::Sample { reward, .. } => Some((trial.attempt, reward)),
            _ => None,
        })
    }

    /// What a claim would be paid at, after the cell has been open for `idle_seconds`.
    pub fn multiplier(&self, idle_seconds: u64) -> Fraction {
        let rules = self.ledger.incentives().map(|incentives| &incentives.multipliers);
        let Some(rule) = rules.into_iter().flatten().find(|rule| self.matches(rule)) else {
            return Fraction::one();
        };
        let risen = &rule.from + &(&rule.per_hour * &Fraction::from(idle_seconds / 3600));
        if risen < rule.up_to { risen } else { rule.up_to.clone() }
    }

    fn matches(&self, rule: &Multiplier) -> bool {
        let Contestant { agent, model, .. } = self.contestant;
        let has_prefix =
            |prefix: &Label| model.as_ref().is_some_and(|it| it.starts_with(&**prefix));
        let has_fewer =
            |limit: usize| self.samples(&self.ledger.sampling()).take(limit).count() < limit;
        rule.benchmark.as_ref().is_none_or(|name| *name == self.benchmark.name)
            && rule.agent.as_ref().is_none_or(|name| name == agent)
            && rule.model_prefix.as_ref().is_none_or(has_prefix)
            && rule.samples_below.is_none_or(|limit| has_fewer(limit as usize))
    }

    fn latest_first(&self) -> impl Iterator<Item = Trial<'a>> + use<'a> {
        let Self { benchmark, task, ledger, past, .. } = *self;
        let numbers = past.into_iter().flat_map(|past| past.attempts.iter().rev());
        let attempts = numbers.filter_map(move |number| ledger.attempts().get(*number));
        let allowed = attempts.filter(move |it| it.has_image_allowed_by(benchmark));
        allowed.map(move |attempt| Trial { attempt, task, benchmark, comparable: true })
    }
}
