//! Which of the trials that are offered for import are new.
//!
//! A trial with an id or a finishing time of day is known wherever it turns up again. Other rows can be
//! equal by chance, so they are known only as a whole: where a table holds every row of an
//! earlier import, those are that import's, and the rest are new.

use std::collections::BTreeMap;

pub use benchproof_formats::reported::Offer;
use benchproof_objects::Id;
use benchproof_rules::records::{Contestant, Import, ReportedTrial};
use benchproof_rules::{Fraction, Label, Ledger};

/// Keeps a record well within the size of a node.
const TRIALS_A_RECORD: usize = 40_000;

/// What to make of a table's row that equals one which the benchmark has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EqualRows {
    Decide,
    Known,
    New,
}

/// `offer` is a position among those given.
#[derive(Debug, thiserror::Error)]
#[error(
    "it was imported before, and some of those rows are now changed or gone, so it is not clear \
     which rows are new"
)]
pub struct EditedTable {
    pub offer: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    Id(&'a Label),
    Row(&'a Label, &'a Contestant, Option<&'a Label>, Option<&'a Fraction>, Option<u64>),
}

type Counts<'a> = BTreeMap<Key<'a>, u64>;

fn key(trial: &ReportedTrial) -> Key<'_> {
    let ReportedTrial { task, contestant, agent_version, reward, finished_at, .. } = trial;
    let row = Key::Row(task, contestant, agent_version.as_ref(), reward.as_ref(), *finished_at);
    trial.id.as_ref().map_or(row, Key::Id)
}

/// A date alone reads as midnight, and many runs share it.
fn is_distinct(trial: &ReportedTrial) -> bool {
    trial.id.is_some() || trial.finished_at.is_some_and(|time| time % 86_400 != 0)
}

fn counts<'a>(trials: impl IntoIterator<Item = &'a ReportedTrial>) -> Counts<'a> {
    let mut counts = Counts::new();
    trials.into_iter().for_each(|trial| *counts.entry(key(trial)).or_default() += 1);
    counts
}

/// `trials`, less the first of them that `known` counts.
fn less<'a>(trials: &[&'a ReportedTrial], known: &Counts<'a>) -> Vec<&'a ReportedTrial> {
    let mut seen = Counts::new();
    let is_new = |trial: &&'a ReportedTrial| {
        let count = seen.entry(key(trial)).or_default();
        *count += 1;
        *count > known.get(&key(trial)).copied().unwrap_or(0)
    };
    trials.iter().copied().filter(is_new).collect()
}

/// The rows of one earlier import that are not distinct.
struct Batch<'a> {
    source: Option<Id>,
    rows: Counts<'a>,
}

/// The rows that no earlier import accounts for, or `None` if that cannot be decided.
fn beyond<'a>(
    rows: &[&'a ReportedTrial],
    source: Option<Id>,
    earlier: &[Batch<'a>],
) -> Option<Vec<&'a ReportedTrial>> {
    let all = counts(rows.iter().copied());
    if earlier.iter().any(|batch| batch.rows == all) {
        return Some(Vec::new());
    }
    let (mut known, mut edited) = (Counts::new(), Vec::new());
    let left = |known: &Counts<'a>, key: &Key<'a>| {
        all.get(key).unwrap_or(&0) - known.get(key).unwrap_or(&0)
    };
    for batch in earlier {
        if batch.rows.iter().all(|(key, count)| left(&known, key) >= *count) {
            batch.rows.iter().for_each(|(key, count)| *known.entry(*key).or_default() += count);
        } else if batch.source == source {
            edited.extend(batch.rows.keys());
        }
    }
    edited.into_iter().all(|key| left(&known, key) == 0).then(|| less(rows, &known))
}

/// The records that add what is new: first each table's rows that have no time of day, then all
/// else in order of finishing.
pub fn imports_of(
    ledger: &Ledger,
    benchmark: &Label,
    offers: &[Offer],
    equal_rows: EqualRows,
) -> Result<Vec<Import>, EditedTable> {
    let mut known = counts(ledger.reported(benchmark));
    let mut batches = Vec::new();
    for import in ledger.imports().filter(|import| import.benchmark == *benchmark) {
        let rows = counts(import.trials().filter(|trial| !is_distinct(trial)));
        batches.push(Batch { source: import.source, rows });
    }

    let (mut groups, mut ordered, mut timed) = (Vec::new(), Vec::new(), Vec::new());
    for (offer, Offer { source, trials, is_in_order }) in offers.iter().enumerate() {
        let (distinct, rows): (Vec<_>, Vec<_>) = trials.iter().partition(|it| is_distinct(it));
        let (distinct, mut rows) = match equal_rows {
            EqualRows::New => (distinct, rows),
            EqualRows::Known => (less(&distinct, &known), less(&rows, &known)),
            EqualRows::Decide => (
                less(&distinct, &known),
                beyond(&rows, *source, &batches).ok_or(EditedTable { offer })?,
            ),
        };
        for trial in distinct.iter().chain(&rows) {
            *known.entry(key(trial)).or_default() += 1;
        }
        batches.push(Batch { source: *source, rows: counts(rows.iter().copied()) });
        rows.sort_by_key(|trial| trial.finished_at);
        groups.push((*source, rows));
        match is_in_order {
            true => ordered.push((None, distinct)),
            false => timed.extend(distinct),
        }
    }
    groups.sort_by_key(|(_, rows)| rows.first().and_then(|trial| trial.finished_at));
    groups.append(&mut ordered);
    timed.sort_by_key(|trial| trial.finished_at);
    groups.push((None, timed));

    let records = groups.iter().flat_map(|(source, trials)| {
        trials.chunks(TRIALS_A_RECORD).map(|trials| Import {
            benchmark: benchmark.clone(),
            source: *source,
            trials: trials.iter().copied().cloned().collect(),
        })
    });
    Ok(records.collect())
}
