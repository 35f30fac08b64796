//! Why two boards of one log differ.
//!
//! The new entries are applied first, under the old policy. Then each policy key that differs is
//! changed in turn, so that every step of a row has one cause.

use std::collections::{BTreeMap, BTreeSet};

use benchproof_rules::records::{ClaimId, Contestant, Kind, Policy, Row};
use benchproof_rules::{Label, Ledger, RowTally, Run, Status, Tally};

use crate::chain::{found_to_cheat, vouching};

type Setter = fn(&mut Policy, &Policy);
/// The policy's keys that bear on a row.
const RULES: [(&str, Setter); 7] = [
    ("tier", |policy, new| policy.tier = new.tier),
    ("comparable_only", |policy, new| policy.comparable_only = new.comparable_only),
    ("volunteers", |policy, new| policy.volunteers = new.volunteers),
    ("graders", |policy, new| policy.graders = new.graders),
    ("window", |policy, new| policy.window = new.window),
    ("average", |policy, new| policy.average = new.average),
    ("scale", |policy, new| policy.scale = new.scale.clone()),
];

/// Each row that changed, with the steps that lead from the old row to the new.
pub type Diff<'a> = BTreeMap<(Label, Contestant), Vec<Step<'a>>>;

/// A row is `None` where it is not on the board.
#[derive(Debug)]
pub struct Step<'a> {
    pub before: Option<Row>,
    pub after: Option<Row>,
    pub cause: Change<'a>,
}

#[derive(Debug)]
pub enum Change<'a> {
    Runs(Vec<RunChange<'a>>),
    /// The entry that changed the benchmark's measure.
    Measure(Option<u64>),
    /// A key of the policy.
    Rule(&'static str),
}

/// A run that came, went, or changed its status or reward.
#[derive(Debug)]
pub struct RunChange<'a> {
    /// As it is now, or last was.
    pub run: Run<'a>,
    pub before: Option<Run<'a>>,
    pub after: Option<Run<'a>>,
    /// The positions of the new entries that did it.
    pub entries: BTreeSet<u64>,
}

/// `later` is of the same log, at the same size or a greater one.
pub fn diff<'a>(earlier: &Tally<'a>, later: &Tally<'a>) -> Diff<'a> {
    let (old, new) = (earlier.ledger, later.ledger);
    let mut diff = Diff::new();
    let mut current = new.tally(&earlier.policy);
    record(&mut diff, earlier, &current, |before, after| {
        let runs = changed_runs(old, new, before, after);
        let (before, after) = (before.map(|it| &it.row), after.map(|it| &it.row));
        match (runs.is_empty(), after) {
            (false, _) => Some(Change::Runs(runs)),
            (true, Some(row)) if before != after => {
                Some(Change::Measure(new.benchmark_entry(&row.benchmark)))
            }
            _ => None,
        }
    });
    for (key, set) in RULES {
        let mut policy = current.policy.clone();
        set(&mut policy, &later.policy);
        if policy != current.policy {
            let next = new.tally(&policy);
            record(&mut diff, &current, &next, |before, after| {
                let same = before.map(|it| &it.row) == after.map(|it| &it.row);
                (!same).then_some(Change::Rule(key))
            });
            current = next;
        }
    }
    diff
}

/// Each key of either side, with what each side has for it.
fn paired<K: Ord, V>(
    before: impl Iterator<Item = (K, V)>,
    after: impl Iterator<Item = (K, V)>,
) -> BTreeMap<K, (Option<V>, Option<V>)> {
    let mut pairs: BTreeMap<_, _> = before.map(|(key, it)| (key, (Some(it), None))).collect();
    for (key, value) in after {
        pairs.entry(key).or_insert((None, None)).1 = Some(value);
    }
    pairs
}

fn record<'a>(
    diff: &mut Diff<'a>,
    before: &Tally<'a>,
    after: &Tally<'a>,
    cause: impl Fn(Option<&RowTally<'a>>, Option<&RowTally<'a>>) -> Option<Change<'a>>,
) {
    let [before, after] = [before, after].map(|tally| {
        tally.rows.iter().map(|it| ((it.row.benchmark.clone(), it.row.contestant.clone()), it))
    });
    for (key, (before, after)) in paired(before, after) {
        if let Some(cause) = cause(before, after) {
            let [before, after] = [before, after].map(|side| side.map(|it| it.row.clone()));
            diff.entry(key).or_default().push(Step { before, after, cause });
        }
    }
}

fn changed_runs<'a>(
    old: &Ledger,
    new: &Ledger,
    before: Option<&RowTally<'a>>,
    after: Option<&RowTally<'a>>,
) -> Vec<RunChange<'a>> {
    let [before, after] = [before, after].map(|side| {
        side.into_iter().flat_map(RowTally::runs).map(|run| ((run.task, run.place()), *run))
    });
    let state = |run: &Option<Run<'a>>| run.map(|run| (run.status, run.reward));
    let changed = paired(before, after).into_values().filter(|(a, b)| state(a) != state(b));
    let mut changes: Vec<_> = changed
        .filter_map(|(before, after)| {
            let run = after.or(before)?;
            Some(RunChange { run, before, after, entries: causes(old, new, &run) })
        })
        .collect();

    // A sample leaves the window, or comes back, because of the others in its cell.
    let is_sample = |run: Option<Run<'_>>| run.is_some_and(|run| run.status == Status::Sample);
    let only_moved = |change: &RunChange<'_>| {
        let (before, after) = (change.before.and_then(|it| it.reward), change.run.reward);
        change.after.is_some() && before.is_some() && before == after
    };
    for cell in changes.chunk_by_mut(|a, b| a.run.task == b.run.task) {
        let movers = (cell.iter())
            .filter(|it| !only_moved(it) && is_sample(it.before) != is_sample(it.after));
        let entries: BTreeSet<u64> = movers.flat_map(|it| it.entries.iter().copied()).collect();
        cell.iter_mut().filter(|it| only_moved(it)).for_each(|it| it.entries.clone_from(&entries));
    }
    changes
}

fn causes(old: &Ledger, new: &Ledger, run: &Run<'_>) -> BTreeSet<u64> {
    let mut entries: BTreeSet<u64> = bearing_on(old, run).chain(bearing_on(new, run)).collect();
    if run.index < old.size() {
        let [before, after] = [old, new].map(|ledger| {
            ledger
                .benchmark(run.benchmark)
                .map(|it| (it.allow_host_image, &it.freeze_on, it.never_freeze))
        });
        for ledger in [old, new] {
            entries.extend(ledger.benchmark_entry(run.benchmark).filter(|_| before != after));
            entries.extend(ledger.task_entries(run.benchmark, run.task));
        }
    }
    let reviews: Vec<u64> = (entries.iter())
        .flat_map(|index| [old.decision(*index), new.decision(*index)])
        .filter_map(|review| Some(review?.0))
        .collect();
    entries.extend(reviews);
    if let Some(submission) = old.voided_by(run.index).and_then(|_| old.submission_at(run.index)) {
        // Restoring the submission that was found to cheat restores the others too.
        let overruled = found_to_cheat(old, submission.volunteer).map(|it| new.decision(it.index));
        entries.extend(overruled.flatten().map(|(index, _)| index));
    }
    if entries.iter().any(|index| old.is_annulled(*index) != new.is_annulled(*index)) {
        let revokes = |index: &u64| new.entry(*index).is_some_and(|it| it.kind == Kind::Revoke);
        entries.extend((old.size()..new.size()).filter(revokes));
    }
    entries.split_off(&old.size())
}

/// The run's own entry, the flags and grades that stand on it, and what decides whether its
/// volunteer counts.
fn bearing_on(ledger: &Ledger, run: &Run<'_>) -> impl Iterator<Item = u64> {
    let mut entries = vec![run.index];
    let submission = ledger.submission_at(run.index);
    let claim = ledger.claim(ClaimId::new(run.id));
    let volunteer = submission.map(|it| it.volunteer).or(claim.map(|it| it.volunteer));
    entries.extend(volunteer.and_then(|volunteer| vouching(ledger, volunteer, run.index)));
    entries.extend(ledger.voided_by(run.index));
    // One that repeats earlier artifacts waits for its first flag record.
    entries.extend(
        submission
            .filter(|it| it.repeats && it.rules.freezes_by_default())
            .and_then(|it| ledger.flag_records(it).next()),
    );
    let runs = submission.into_iter().flat_map(|submission| ledger.runs_of(submission));
    for submitted in runs.filter(|submitted| submitted.benchmark.name == *run.benchmark) {
        let freezing =
            (ledger.flags(submitted.submission)).filter(|(_, code)| submitted.freezes_on(*code));
        entries.extend(freezing.map(|(index, _)| index));
        entries.extend(ledger.grades_on(&submitted).map(|grade| grade.index));
    }
    entries.into_iter()
}
