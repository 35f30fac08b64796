//! All that is shown beside a row. None of it is in the board node.

use std::collections::{BTreeMap, BTreeSet};

use benchproof_rules::records::{Average, Counts, LeftOut, Row, Tier};
use benchproof_rules::{Cell, Fraction, Label, RowTally, Run, Status, Tally, mean};
use rayon::prelude::*;

use crate::number::unit;
use crate::rank_ranges::RankRanges;
use crate::ranking::{ExpectedTasks, Provisional, ranks, rows_with_each_task};
use crate::spending::Spending;
use crate::statistics::{Interval, average, pass_at};
use crate::trend::{Decline, decline};

/// Scores are IQs, or pass rates from 0 to 1, as the row's measure says.
#[derive(Clone, Debug)]
pub struct Figures<'a> {
    pub row: &'a Row,
    /// Within its benchmark. `None` if it is provisional.
    pub rank: Option<u64>,
    /// The best and the worst rank that the data allow.
    pub rank_range: Option<(u64, u64)>,
    pub ranked: Ranked,
    pub provisional: Option<Provisional>,
    pub score: Option<Fraction>,
    /// If errors and abandoned runs were all samples of 0.
    pub score_with_errors: Option<Fraction>,
    pub interval: Option<Interval>,
    pub benchmark_tasks: u64,
    /// The samples that would fill every task's window.
    pub full_samples: Option<u64>,
    /// Samples that newer ones have pushed out.
    pub superseded: u64,
    /// With the number of samples of each.
    pub agent_versions: BTreeMap<&'a Label, u64>,
    pub k: u64,
    pub pass_at_k: Option<f64>,
    /// The mean share of all listed tests that passed, where grades count them.
    pub partial: Option<f64>,
    /// Likewise, of the fail-to-pass tests alone.
    pub fail_to_pass: Option<f64>,
    pub spending: Spending,
    /// No row of its benchmark is as good and cheaper, or better and as cheap.
    pub on_frontier: bool,
    pub decline: Option<Decline<'a>>,
}

/// What holds of a benchmark's ranked rows together.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Ranked {
    pub pairs: u64,
    /// `None` if there are too many to test.
    pub differing_pairs: Option<u64>,
    /// Those on which any of them has a sample, and those on which all have.
    pub tasks: usize,
    pub common_tasks: usize,
}

impl Figures<'_> {
    /// Each reason for which runs are not samples, with how many. None has a count of 0.
    pub fn left_out(&self) -> impl Iterator<Item = (u64, Status)> + use<> {
        let LeftOut {
            waiting,
            errors,
            abandoned,
            frozen,
            not_comparable,
            disputed,
            void,
            probation,
        } = self.row.left_out;
        let all = [
            (waiting, Status::Waiting),
            (errors, Status::Error),
            (abandoned, Status::Abandoned),
            (frozen, Status::Frozen),
            (not_comparable, Status::NotComparable),
            (disputed, Status::Disputed),
            (void, Status::Void),
            (probation, Status::Probation),
        ];
        all.into_iter().filter(|(count, _)| *count > 0)
    }
}

/// What the rows of one benchmark share.
struct Shared<'a> {
    tasks: u64,
    expected: ExpectedTasks<'a>,
    k: u64,
    /// The time of its latest sample.
    latest: u64,
}

/// By benchmark: the ranked rows, then the provisional ones, each best first.
/// `k` defaults to the most samples that any cell of the benchmark has.
pub fn figures<'a>(tally: &'a Tally<'_>, k: Option<u64>) -> Vec<Figures<'a>> {
    let mut all = Vec::new();
    for rows in by_benchmark(tally) {
        let shared = shared(tally, rows, k);
        let mut both: Vec<_> =
            rows.par_iter().map(|row| (figures_of(tally, row, &shared), row)).collect();
        both.sort_by(|a, b| b.0.score.cmp(&a.0.score));
        let ranked: Vec<_> =
            both.iter().filter(|it| it.0.provisional.is_none()).map(|it| it.1).collect();
        let mut figures: Vec<_> = both.into_iter().map(|it| it.0).collect();
        mark_frontier(&mut figures);
        figures.sort_by_key(|it| it.provisional.is_some());
        rank(&mut figures, &ranked);
        all.append(&mut figures);
    }
    all
}

/// `figures` begin with those of the `ranked` rows.
fn rank(figures: &mut [Figures<'_>], ranked: &[&RowTally<'_>]) {
    let (ranks, found) =
        (ranks(figures[..ranked.len()].iter().map(|it| &it.score)), RankRanges::of(ranked));
    let (having, rows) = (rows_with_each_task(ranked.iter().copied()), ranked.len());
    let together = Ranked {
        pairs: (rows * rows.saturating_sub(1) / 2) as u64,
        differing_pairs: found.as_ref().map(|it| it.differing_pairs),
        tasks: having.len(),
        common_tasks: having.values().filter(|count| **count == rows).count(),
    };
    for (at, it) in figures.iter_mut().enumerate() {
        (it.rank, it.ranked) = (ranks.get(at).copied(), together);
        // Scores rest on each row's own tasks, and tests on those in common, so they can disagree.
        let range = found.as_ref().and_then(|found| found.ranges.get(at)).zip(it.rank);
        it.rank_range = range.map(|((best, worst), rank)| (rank.min(*best), rank.max(*worst)));
    }
}

fn by_benchmark<'a>(tally: &'a Tally<'a>) -> impl Iterator<Item = &'a [RowTally<'a>]> {
    tally.rows.chunk_by(|a, b| a.row.benchmark == b.row.benchmark)
}

fn shared<'a>(tally: &Tally<'a>, rows: &[RowTally<'a>], k: Option<u64>) -> Shared<'a> {
    let cells = || rows.iter().flat_map(|row| row.cells.values());
    Shared {
        tasks: task_count(tally, rows),
        expected: ExpectedTasks::of(tally, rows),
        k: k.or_else(|| cells().map(|cell| cell.samples).max()).unwrap_or(1).max(1),
        latest: cells().flat_map(Cell::sampled).map(|run| run.time).max().unwrap_or(0),
    }
}

/// Reported tasks are just names, so a benchmark has those that any of its rows names.
fn task_count(tally: &Tally<'_>, rows: &[RowTally<'_>]) -> u64 {
    let count = match (tally.policy.tier, rows.first()) {
        (Tier::Regraded, Some(RowTally { row, .. })) if tally.selection.is_none() => {
            (tally.ledger.tasks())
                .filter(|it| tally.ledger.is_on_board(it) && it.task.benchmark == row.benchmark)
                .count()
        }
        _ => rows.iter().flat_map(|row| row.cells.keys()).collect::<BTreeSet<_>>().len(),
    };
    count as u64
}

fn figures_of<'a>(tally: &Tally<'_>, of_row: &'a RowTally<'a>, shared: &Shared<'_>) -> Figures<'a> {
    let (row, unit) = (&of_row.row, unit(tally, &of_row.row));
    let sampled = || of_row.cells.values().filter(|cell| cell.samples > 0);
    let weighted = sampled().map(|cell| {
        let samples = cell.samples as f64;
        let weight = if tally.policy.average == Average::Pooled { samples } else { 1.0 };
        (cell.reward_sum.to_f64() / samples, weight)
    });
    let with_errors =
        of_row.cells.values().map(|cell| (&cell.reward_sum, cell.samples + recent_failures(cell)));
    let mut agent_versions = BTreeMap::new();
    for version in of_row.samples().filter_map(|run| run.agent_version) {
        *agent_versions.entry(version).or_default() += 1;
    }
    Figures {
        row,
        rank: None,
        rank_range: None,
        ranked: Ranked::default(),
        provisional: shared.expected.provisional(tally.ledger, of_row),
        score: row.mean.as_ref().map(|mean| mean * &unit),
        score_with_errors: mean(tally.policy.average, with_errors).map(|mean| &mean * &unit),
        interval: Interval::of_rewards(&weighted.collect::<Vec<_>>())
            .map(|interval| interval.scaled(unit.to_f64())),
        benchmark_tasks: shared.tasks,
        full_samples: tally.policy.window.map(|window| u64::from(window) * shared.tasks),
        superseded: of_row.runs().filter(|run| run.status == Status::Superseded).count() as u64,
        agent_versions,
        k: shared.k,
        pass_at_k: average(sampled().map(|cell| {
            let passes = cell.sampled().filter(|run| run.reward.is_some_and(Fraction::is_one));
            pass_at(shared.k, cell.samples, passes.count() as u64)
        })),
        partial: share_passed(of_row, |(partial, _)| partial),
        fail_to_pass: share_passed(of_row, |(_, fail_to_pass)| fail_to_pass),
        spending: Spending::of(tally.ledger, of_row),
        on_frontier: false,
        decline: decline(tally, of_row, shared.latest),
    }
}

/// The shares that passed of all listed tests, and of the fail-to-pass tests.
pub(crate) fn tests_passed(run: &Run<'_>) -> Option<(f64, f64)> {
    let counts = run.grade?.outcome.score()?.counts?;
    let Counts::Tests { f2p_total, f2p_passed, p2p_total, p2p_passed } = counts else {
        return None;
    };
    let share = |passed: u64, total: u64| passed as f64 / total.max(1) as f64;
    let all = share(f2p_passed + p2p_passed, f2p_total + p2p_total);
    Some((all, share(f2p_passed, f2p_total)))
}

/// A sample with no counts, such as a patch that did not apply, gives its reward.
fn share_passed(tally: &RowTally<'_>, pick: fn((f64, f64)) -> f64) -> Option<f64> {
    tally.samples().find_map(tests_passed)?;
    let share = |run: &Run<'_>| tests_passed(run).map(pick).or_else(|| Some(run.reward?.to_f64()));
    average(tally.samples().filter_map(share))
}

/// `figures` are one benchmark's, best first.
fn mark_frontier(figures: &mut [Figures<'_>]) {
    let mut cheapest_better: Option<Fraction> = None;
    for equals in figures.chunk_by_mut(|a, b| a.score == b.score) {
        let cheapest = equals.iter().filter_map(|it| it.spending.cost().cloned()).min();
        if cheapest.is_some() && (cheapest_better.is_none() || cheapest < cheapest_better) {
            equals
                .iter_mut()
                .for_each(|it| it.on_frontier = it.spending.cost() == cheapest.as_ref());
            cheapest_better = cheapest;
        }
    }
}

/// The errors and abandoned runs of the period that the window covers.
fn recent_failures(cell: &Cell<'_>) -> u64 {
    let recent = cell.runs.iter().rev().take_while(|run| run.status != Status::Superseded);
    recent.filter(|run| matches!(run.status, Status::Error | Status::Abandoned)).count() as u64
}
