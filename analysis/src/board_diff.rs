//! The report on two boards of one log: what changed, and by which entries or rules.

use std::collections::BTreeMap;

use benchproof_archive::Archive;
use benchproof_formats::settings::PolicyFile;
use benchproof_objects::Id;
use benchproof_rules::records::{
    Body, Contestant, Decision, Kind, Leaderboard, LeftOut, Measure, Policy, Row,
};
use benchproof_rules::{Fraction, Label, Run, Status, Tally};
use serde::{Serialize, Serializer};

use crate::board::leaderboard;
use crate::diff::{Change, RunChange, Step, diff};
use crate::export::policy_fields;
use crate::number::Decimal;
use crate::view::View;

#[derive(Serialize)]
pub struct BoardDiff<'a> {
    pub from: BoardState,
    pub to: BoardState,
    pub rows: Vec<RowDiff<'a>>,
    pub composite: Vec<CompositeDiff>,
    /// The new entry that changed the policy in force, if one did.
    #[serde(skip)]
    pub policy_entries: Vec<CausingEntry>,
}

#[derive(Serialize)]
pub struct BoardState {
    pub log_size: u64,
    pub combined: Vec<Label>,
    #[serde(serialize_with = "as_fields")]
    pub policy: Policy,
}

fn as_fields<S: Serializer>(policy: &Policy, serializer: S) -> Result<S::Ok, S::Error> {
    policy_fields(policy).serialize(serializer)
}

/// A state is `None` where the row is not on the board.
#[derive(Serialize)]
pub struct RowDiff<'a> {
    pub benchmark: Label,
    #[serde(flatten)]
    pub contestant: Contestant,
    pub before: Option<RowState>,
    pub after: Option<RowState>,
    pub causes: Vec<RowStep<'a>>,
}

#[derive(Serialize)]
pub struct RowState {
    #[serde(skip)]
    pub measure: Measure,
    iq: Option<Decimal>,
    pass_rate: Option<Decimal>,
    pub samples: u64,
    tasks: u64,
    left_out: LeftOut,
}

#[derive(Serialize)]
pub struct RowStep<'a> {
    #[serde(flatten)]
    pub cause: Cause<'a>,
    pub before: Option<RowState>,
    pub after: Option<RowState>,
}

#[derive(Serialize)]
#[serde(tag = "cause", rename_all = "snake_case")]
pub enum Cause<'a> {
    Measure { entries: Vec<CausingEntry> },
    Rule { key: &'static str, entries: Vec<CausingEntry> },
    Entries { runs: Vec<RunDiff<'a>> },
}

#[derive(Clone, Copy, Serialize)]
pub struct CausingEntry {
    pub index: u64,
    pub kind: Kind,
    id: Id,
    /// What a grant or a review did, where that reaches all of a volunteer's runs.
    #[serde(skip)]
    pub means: Option<&'static str>,
}

#[derive(Serialize)]
pub struct RunDiff<'a> {
    record: Id,
    part: usize,
    task: &'a Label,
    before: Option<RunState>,
    after: Option<RunState>,
    entries: Vec<CausingEntry>,
}

#[derive(Serialize)]
pub struct RunState {
    pub status: Status,
    pub reward: Option<Decimal>,
}

/// Runs that all went from one status to one other. The rewards are their sums.
pub struct RunGroup<'a> {
    /// The task of each run.
    pub tasks: Vec<&'a Label>,
    pub before: Option<RunState>,
    pub after: Option<RunState>,
    pub entries: Vec<CausingEntry>,
}

#[derive(Serialize)]
pub struct CompositeDiff {
    #[serde(flatten)]
    pub contestant: Contestant,
    pub before: Option<Decimal>,
    pub after: Option<Decimal>,
}

impl<'a> BoardDiff<'a> {
    /// `in_force` says that the later policy is the log's own, so that an entry may explain it.
    pub fn new(archive: &Archive, earlier: &Tally<'a>, later: &View<'a>, in_force: bool) -> Self {
        let ledger = later.tally.ledger;
        let is_cause = |index: &u64| in_force && *index >= earlier.ledger.size();
        let policy_entries = entries(archive, ledger.policy_entry().filter(is_cause));
        let changed = diff(earlier, &later.tally).into_iter().filter(|(it, _)| later.shows(&it.0));
        let rows = changed.map(|((benchmark, contestant), steps)| RowDiff {
            benchmark,
            contestant,
            before: steps.first().and_then(|step| step.before.as_ref()).map(RowState::of),
            after: steps.last().and_then(|step| step.after.as_ref()).map(RowState::of),
            causes: steps.iter().map(|step| RowStep::of(step, archive, &policy_entries)).collect(),
        });
        let boards = [earlier, &later.tally].map(|tally| leaderboard(archive, tally));
        let composite = if later.shows_composite() { composite(&boards) } else { Vec::new() };
        let [from, to] = boards.map(|Leaderboard { log_size, combined, policy, .. }| BoardState {
            log_size,
            combined,
            policy,
        });
        Self { from, to, rows: rows.collect(), composite, policy_entries }
    }

    /// Each key of the policy that differs, with its two values as TOML spells them.
    pub fn rules(&self) -> BTreeMap<&'static str, [String; 2]> {
        let [old, new] = [&self.from, &self.to].map(|board| PolicyFile::keys(&board.policy));
        let differing = old.into_iter().zip(new).filter(|(old, new)| old != new);
        differing.map(|((key, old), (_, new))| (key, [old, new])).collect()
    }
}

impl RowState {
    fn of(row: &Row) -> Self {
        let Row { measure, samples, tasks, left_out, .. } = *row;
        let pass_rate = row.mean.clone().filter(|_| measure == Measure::PassRate).map(Decimal);
        Self { measure, iq: row.iq.clone().map(Decimal), pass_rate, samples, tasks, left_out }
    }

    pub fn score(&self) -> Option<&Fraction> {
        self.iq.as_ref().or(self.pass_rate.as_ref()).map(|score| &score.0)
    }
}

impl<'a> RowStep<'a> {
    fn of(step: &Step<'a>, archive: &Archive, policy_entries: &[CausingEntry]) -> Self {
        let cause = match &step.cause {
            Change::Measure(entry) => Cause::Measure { entries: entries(archive, *entry) },
            Change::Rule(key) => Cause::Rule { key, entries: policy_entries.to_vec() },
            Change::Runs(runs) => {
                Cause::Entries { runs: runs.iter().map(|run| RunDiff::of(run, archive)).collect() }
            }
        };
        let [before, after] = [&step.before, &step.after].map(|it| it.as_ref().map(RowState::of));
        Self { cause, before, after }
    }
}

impl<'a> RunDiff<'a> {
    fn of(change: &RunChange<'a>, archive: &Archive) -> Self {
        let state = |run: Run<'_>| RunState {
            status: run.status,
            reward: run.reward.cloned().map(Decimal),
        };
        Self {
            record: change.run.id,
            part: change.run.part,
            task: change.run.task,
            before: change.before.map(state),
            after: change.after.map(state),
            entries: entries(archive, change.entries.iter().copied()),
        }
    }
}

impl<'a> RunGroup<'a> {
    pub fn all_of(runs: &[RunDiff<'a>]) -> Vec<Self> {
        let mut alike: BTreeMap<_, Vec<&RunDiff<'a>>> = BTreeMap::new();
        for run in runs {
            let statuses = [&run.before, &run.after].map(|it| it.as_ref().map(|it| it.status));
            alike.entry(statuses).or_default().push(run);
        }
        let group = |runs: &Vec<&RunDiff<'a>>| {
            let entries = runs.iter().flat_map(|run| &run.entries).map(|it| (it.index, *it));
            Self {
                tasks: runs.iter().map(|run| run.task).collect(),
                before: summed(runs.iter().filter_map(|run| run.before.as_ref())),
                after: summed(runs.iter().filter_map(|run| run.after.as_ref())),
                entries: entries.collect::<BTreeMap<_, _>>().into_values().collect(),
            }
        };
        alike.values().map(group).collect()
    }
}

/// `states` all have one status.
fn summed<'a>(states: impl Iterator<Item = &'a RunState> + Clone) -> Option<RunState> {
    let first = states.clone().next()?;
    let sum = states.filter_map(|state| Some(&state.reward.as_ref()?.0)).sum();
    Some(RunState { status: first.status, reward: first.reward.is_some().then_some(Decimal(sum)) })
}

fn entries(archive: &Archive, indexes: impl IntoIterator<Item = u64>) -> Vec<CausingEntry> {
    let finds_cheating = |index| {
        let body = archive.entry(index).map(|entry| entry.record.body);
        matches!(body, Ok(Body::Review(review)) if review.decision == Decision::Cheating)
    };
    let entry = |index| {
        let entry = archive.ledger().entry(index)?;
        let means = match entry.kind {
            Kind::Grant => Some("vouching"),
            Kind::Review => finds_cheating(index).then_some("a finding of cheating"),
            _ => None,
        };
        Some(CausingEntry { index, kind: entry.kind, id: entry.id, means })
    };
    indexes.into_iter().filter_map(entry).collect()
}

/// The rows of the composite that changed.
fn composite(boards: &[Leaderboard; 2]) -> Vec<CompositeDiff> {
    let mut iqs: BTreeMap<_, [_; 2]> = BTreeMap::new();
    for (side, board) in boards.iter().enumerate() {
        for row in &board.composite {
            iqs.entry(row.contestant.clone()).or_default()[side] = Some(Decimal(row.iq.clone()));
        }
    }
    let changed = iqs.into_iter().filter(|(_, [before, after])| before != after);
    changed
        .map(|(contestant, [before, after])| CompositeDiff { contestant, before, after })
        .collect()
}
