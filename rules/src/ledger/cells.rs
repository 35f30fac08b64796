//! Cells: each task with each agent, model and effort of its benchmark's line-up.

use std::collections::BTreeMap;

use benchproof_objects::{AnyPage, Link, Page};
use benchproof_signer::PublicKey;
use serde::{Deserialize, Serialize};

use crate::records::{Benchmark, Contestant, Multiplier, Policy, Replay, Statement, Volunteers};
use crate::{
    Fraction, Label, Ledger, LoggedClaim, LoggedSubmission, Slot, Standing, SubmittedRun,
    TaskVersion,
};

/// Keyed by statement too, so that a task with a new statement starts with empty cells.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cells(BTreeMap<(Slot, Link<Statement>), Page<CellsOfTask>>);

type CellsOfTask = BTreeMap<Contestant, CellHistory>;

/// What has happened in one cell, as places in the ledger's lists of claims and submissions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct CellHistory {
    /// The claims that may hold it: the latest by a vouched volunteer, and any on probation since.
    pub(crate) claims: Vec<usize>,
    /// The submissions that could become samples, oldest first.
    pub(crate) submissions: Vec<usize>,
}

impl Cells {
    pub(crate) fn entry(
        &mut self,
        slot: Slot,
        statement: Link<Statement>,
        contestant: &Contestant,
    ) -> &mut CellHistory {
        self.0.entry((slot, statement)).or_default().entry(contestant.clone()).or_default()
    }

    fn of(&self, task: &TaskVersion) -> Option<&CellsOfTask> {
        self.0.get(&(task.slot, task.task.statement)).map(|page| &**page)
    }

    pub(crate) fn pages(&self) -> impl Iterator<Item = &dyn AnyPage> {
        self.0.values().map(|page| page as _)
    }
}

#[derive(Clone, Copy)]
pub struct LiveCell<'a> {
    pub benchmark: &'a Benchmark,
    pub task: &'a TaskVersion,
    pub contestant: &'a Contestant,
    ledger: &'a Ledger,
    history: Option<&'a CellHistory>,
}

#[derive(Clone, Copy, Debug)]
pub enum CellState<'a> {
    Open {
        since: u64,
    },
    Leased(&'a LoggedClaim),
    Running(&'a LoggedClaim),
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
            let histories = self.cells.of(task);
            benchmark.lineup.iter().map(move |contestant| {
                let history = histories.and_then(|histories| histories.get(contestant));
                LiveCell { benchmark, task, contestant, ledger: self, history }
            })
        })
    }

    pub fn cell(&self, benchmark: &Label, task: &Label, who: &Contestant) -> Option<LiveCell<'_>> {
        let task = self.task(benchmark, task).filter(|task| self.has_cells(task))?;
        let benchmark = self.benchmark(benchmark)?;
        let contestant = benchmark.lineup.get(who)?;
        let history = self.cells.of(task).and_then(|histories| histories.get(contestant));
        Some(LiveCell { benchmark, task, contestant, ledger: self, history })
    }

    /// The policy in force, for asking whether one run is a sample. Whatever the board counts,
    /// only a comparable run by a vouched volunteer fills a cell or earns points.
    pub fn sampling(&self) -> Policy {
        Policy { comparable_only: true, volunteers: Volunteers::Vouched, ..self.policy() }
    }

    pub(crate) fn cell_count(&self, benchmark: &Benchmark) -> usize {
        let tasks = self.tasks().filter(|task| task.task.benchmark == benchmark.name);
        tasks.filter(|task| self.has_cells(task)).count() * benchmark.lineup.len()
    }

    fn has_cells(&self, task: &TaskVersion) -> bool {
        self.is_on_board(task) && matches!(task.task.replay, Replay::Possible { .. })
    }
}

impl<'a> LiveCell<'a> {
    /// As a vouched volunteer finds it. Nothing that is on probation closes it.
    pub fn state(&self, now: u64) -> CellState<'a> {
        self.state_under(&self.ledger.sampling(), now)
    }

    /// Like [`Self::state`], for a caller with many cells. `sampling` is [`Ledger::sampling`].
    pub fn state_under(&self, sampling: &Policy, now: u64) -> CellState<'a> {
        self.state_seen_by(None, sampling, now)
    }

    /// As this volunteer finds it. If it is on probation, any claim closes the cell, and so do its
    /// own runs, as if they were vouched.
    pub fn state_for(&self, volunteer: PublicKey, sampling: &Policy, now: u64) -> CellState<'a> {
        if !self.ledger.is_on_probation(volunteer) {
            return self.state_under(sampling, now);
        }
        let open = Policy { volunteers: Volunteers::Anyone, ..sampling.clone() };
        self.state_seen_by(Some(volunteer), &open, now)
    }

    fn state_seen_by(
        &self,
        on_probation: Option<PublicKey>,
        sampling: &Policy,
        now: u64,
    ) -> CellState<'a> {
        let ledger = self.ledger;
        let numbers = self.history.into_iter().flat_map(|history| &history.claims);
        let mut claims = numbers.filter_map(|number| ledger.claims().get(*number));
        let closes = |claim: &&LoggedClaim| {
            ledger.is_held(claim, now) && (on_probation.is_some() || ledger.is_vouched_claim(claim))
        };
        match claims.find(closes) {
            Some(claim) if claim.starts.is_empty() => return CellState::Leased(claim),
            Some(claim) => return CellState::Running(claim),
            None => {}
        }
        let time_of = |index| ledger.entry(index).map_or(0, |entry| entry.time);
        let counts = |it: &LoggedSubmission| {
            !it.late && (ledger.is_vouched(it) || on_probation == Some(it.volunteer))
        };
        let Some(latest) = self.latest_first().find(|run| counts(run.submission)) else {
            return CellState::Open { since: time_of(self.task.index) };
        };
        match ledger.standing(&latest, sampling) {
            Standing::Waiting => CellState::Queued,
            Standing::Sample { grade, .. } => {
                // An equal patch may have been graded before this one came.
                let graded = time_of(grade.index).max(latest.submission.time);
                match graded.saturating_add(self.benchmark.terms.cooldown_seconds.into()) {
                    until if now < until => CellState::Cooldown { until },
                    since => CellState::Open { since },
                }
            }
            _ => CellState::Open { since: latest.submission.time },
        }
    }

    /// Latest first, each with its reward.
    pub fn samples(
        &self,
        sampling: &Policy,
    ) -> impl Iterator<Item = (&'a LoggedSubmission, &'a Fraction)> {
        self.latest_first().filter_map(|run| match self.ledger.standing(&run, sampling) {
            Standing::Sample { reward, .. } => Some((run.submission, reward)),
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

    fn latest_first(&self) -> impl Iterator<Item = SubmittedRun<'a>> + use<'a> {
        let Self { benchmark, task, ledger, history, .. } = *self;
        let numbers = history.into_iter().flat_map(|history| history.submissions.iter().rev());
        let submissions = numbers.filter_map(move |number| ledger.submissions().get(*number));
        let allowed = submissions.filter(move |it| it.has_image_allowed_by(benchmark));
        allowed.map(move |submission| SubmittedRun {
            submission,
            task,
            benchmark,
            comparable: true,
        })
    }
}
