//! Which rows rest on enough to be ranked. This is for display, and outside the board node.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use benchproof_rules::records::Tier;
use benchproof_rules::{Label, Ledger, RowTally, Run, Status, SubmittedRun, Tally};

/// Why a row has no rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provisional {
    NoSamples,
    /// It has samples on under 80% of the tasks.
    FewTasks {
        sampled: usize,
        of: usize,
    },
    /// So many runs have lost their grade to new tests. If those were its failures, it has risen.
    Regrading(usize),
    /// So many are frozen or waiting, which is over a tenth of its samples.
    Unsettled(u64),
}

impl fmt::Display for Provisional {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSamples => write!(f, "no samples"),
            Self::FewTasks { sampled, of } => write!(f, "{sampled} of {of} tasks"),
            Self::Regrading(runs) => write!(f, "{runs} being regraded"),
            Self::Unsettled(runs) => write!(f, "{runs} frozen or waiting"),
        }
    }
}

/// The tasks that the rows of one benchmark are expected to have samples on.
pub(crate) struct ExpectedTasks<'a>(BTreeSet<&'a Label>);

impl<'a> ExpectedTasks<'a> {
    /// Reported tasks are just names, so only those count that at least half of the rows have.
    pub(crate) fn of(tally: &Tally<'a>, rows: &[RowTally<'a>]) -> Self {
        let ledger = tally.ledger;
        if let (Tier::Regraded, [RowTally { row, .. }, ..]) = (tally.policy.tier, rows)
            && tally.selection.is_none()
        {
            let tasks = (ledger.tasks())
                .filter(|it| ledger.is_on_board(it) && it.task.benchmark == row.benchmark);
            return Self(tasks.map(|it| &it.task.name).collect());
        }
        let mut rows_with = rows_with_each_task(rows);
        rows_with.retain(|_, having| *having * 2 >= rows.len());
        Self(rows_with.into_keys().collect())
    }

    pub(crate) fn provisional(&self, ledger: &Ledger, of: &RowTally<'_>) -> Option<Provisional> {
        let sampled = sampled_tasks(of).filter(|task| self.0.contains(task)).count();
        let regrading = of.runs().filter(|run| is_being_regraded(ledger, run)).count();
        let unsettled = of.row.left_out.frozen + of.row.left_out.waiting;
        if regrading > 0 {
            Some(Provisional::Regrading(regrading))
        } else if of.row.samples == 0 {
            Some(Provisional::NoSamples)
        } else if sampled * 5 < self.0.len() * 4 {
            Some(Provisional::FewTasks { sampled, of: self.0.len() })
        } else {
            (unsettled * 10 > of.row.samples).then_some(Provisional::Unsettled(unsettled))
        }
    }
}

/// How many of these rows have a sample of it.
pub(crate) fn rows_with_each_task<'a: 'r, 'r>(
    rows: impl IntoIterator<Item = &'r RowTally<'a>>,
) -> BTreeMap<&'a Label, usize> {
    let mut having = BTreeMap::new();
    for task in rows.into_iter().flat_map(sampled_tasks) {
        *having.entry(task).or_default() += 1;
    }
    having
}

fn sampled_tasks<'a>(row: &RowTally<'a>) -> impl Iterator<Item = &'a Label> {
    row.cells.iter().filter(|(_, cell)| cell.samples > 0).map(|(task, _)| *task)
}

/// It waits, and had a grade under earlier tests of its task.
fn is_being_regraded(ledger: &Ledger, run: &Run<'_>) -> bool {
    if run.status != Status::Waiting {
        return false;
    }
    let runs = ledger.submission_at(run.index).into_iter().flat_map(|it| ledger.runs_of(it));
    runs.filter(|now| now.benchmark.name == *run.benchmark && run.index < now.task.index).any(
        |now| {
            let mut earlier =
                ledger.versions_in(now.task.slot).map(|task| SubmittedRun { task, ..now });
            earlier.any(|then| {
                then.derivation() != now.derivation() && ledger.grades_on(&then).next().is_some()
            })
        },
    )
}

/// The rank of each score, given best first. Equal scores share one, and the next is skipped.
pub(crate) fn ranks<T: PartialEq>(scores: impl Iterator<Item = T>) -> Vec<u64> {
    let (scores, mut ranks) = (scores.collect::<Vec<_>>(), Vec::new());
    for equals in scores.chunk_by(|a, b| a == b) {
        ranks.resize(ranks.len() + equals.len(), ranks.len() as u64 + 1);
    }
    ranks
}
