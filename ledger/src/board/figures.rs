//! All that is shown beside a row. None of it is in the board node.

use std::collections::{BTreeMap, BTreeSet};

use benchproof_evidence::records::{Average, Counts, Measure, Row, Tier};
use benchproof_evidence::{Fraction, Label};

use super::statistics::{average, pass_at};
use super::{Cell, Decline, Interval, RowTally, Run, Spending, Status, Tally, mean};

/// Scores are IQs, or pass rates from 0 to 1, as the row's measure says.
#[derive(Clone, Debug)]
pub struct Figures<'a> {
    pub row: &'a Row,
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
    pub decline: Option<Decline>,
}

/// What the rows of one benchmark share.
#[derive(Clone, Copy)]
struct Field {
    tasks: u64,
    k: u64,
    /// The time of its latest sample.
    latest: u64,
}

impl Tally<'_> {
    /// By benchmark, best first. `k` defaults to the most samples that any cell of the benchmark has.
    pub fn figures(&self, k: Option<u64>) -> Vec<Figures<'_>> {
        let mut all = Vec::new();
        for rows in self.by_benchmark() {
            let field = self.field(rows, k);
            let mut figures: Vec<_> = rows.iter().map(|row| self.figures_of(row, field)).collect();
            figures.sort_by(|a, b| b.score.cmp(&a.score));
            mark_frontier(&mut figures);
            all.append(&mut figures);
        }
        all
    }

    /// One row's, without the work of finding the frontier.
    pub fn figures_alone<'a>(&self, row: &'a RowTally<'a>) -> Figures<'a> {
        let rows = self.by_benchmark().find(|rows| rows[0].row.benchmark == row.row.benchmark);
        self.figures_of(row, self.field(rows.unwrap_or_default(), None))
    }

    fn by_benchmark(&self) -> impl Iterator<Item = &[RowTally<'_>]> {
        self.rows.chunk_by(|a, b| a.row.benchmark == b.row.benchmark)
    }

    fn field(&self, rows: &[RowTally<'_>], k: Option<u64>) -> Field {
        let cells = || rows.iter().flat_map(|row| row.cells.values());
        Field {
            tasks: self.task_count(rows),
            k: k.or_else(|| cells().map(|cell| cell.samples).max()).unwrap_or(1).max(1),
            latest: cells().flat_map(Cell::sampled).map(|run| run.time).max().unwrap_or(0),
        }
    }

    /// What a row's mean reward is multiplied by.
    pub fn unit(&self, row: &Row) -> Fraction {
        match row.measure {
            Measure::Iq => self.policy.scale.clone(),
            Measure::PassRate => Fraction::one(),
        }
    }

    /// Reported tasks are just names, so a benchmark has those that any of its rows names.
    fn task_count(&self, rows: &[RowTally<'_>]) -> u64 {
        let count = match (self.policy.tier, rows.first()) {
            (Tier::Regraded, Some(RowTally { row, .. })) => (self.ledger.tasks())
                .filter(|it| self.ledger.is_on_board(it) && it.task.benchmark == row.benchmark)
                .count(),
            _ => rows.iter().flat_map(|row| row.cells.keys()).collect::<BTreeSet<_>>().len(),
        };
        count as u64
    }

    fn figures_of<'a>(&self, tally: &'a RowTally<'a>, field: Field) -> Figures<'a> {
        let (row, unit) = (&tally.row, self.unit(&tally.row));
        let sampled = || tally.cells.values().filter(|cell| cell.samples > 0);
        let weighted = sampled().map(|cell| {
            let samples = cell.samples as f64;
            let weight = if self.policy.average == Average::Pooled { samples } else { 1.0 };
            (cell.reward_sum.to_f64() / samples, weight)
        });
        let with_errors = tally
            .cells
            .values()
            .map(|cell| (&cell.reward_sum, cell.samples + cell.recent_failures()));
        let mut agent_versions = BTreeMap::new();
        for version in tally.samples().filter_map(|run| run.agent_version) {
            *agent_versions.entry(version).or_default() += 1;
        }
        Figures {
            row,
            score: row.mean.as_ref().map(|mean| mean * &unit),
            score_with_errors: mean(self.policy.average, with_errors).map(|mean| &mean * &unit),
            interval: Interval::of_rewards(&weighted.collect::<Vec<_>>())
                .map(|interval| interval.scaled(unit.to_f64())),
            benchmark_tasks: field.tasks,
            full_samples: self.policy.window.map(|window| u64::from(window) * field.tasks),
            superseded: sampled().map(|cell| cell.count(Status::Superseded)).sum(),
            agent_versions,
            k: field.k,
            pass_at_k: average(sampled().map(|cell| {
                let passes = cell.sampled().filter(|run| run.reward.is_some_and(Fraction::is_one));
                pass_at(field.k, cell.samples, passes.count() as u64)
            })),
            partial: share_passed(tally, |(partial, _)| partial),
            fail_to_pass: share_passed(tally, |(_, fail_to_pass)| fail_to_pass),
            spending: Spending::of(self.ledger, tally),
            on_frontier: false,
            decline: self.decline(tally, field.latest),
        }
    }
}

impl Run<'_> {
    /// The shares that passed of all listed tests, and of the fail-to-pass tests.
    pub fn tests_passed(&self) -> Option<(f64, f64)> {
        let counts = self.verdict?.outcome.score()?.counts?;
        let Counts::Tests { f2p_total, f2p_passed, p2p_total, p2p_passed } = counts else {
            return None;
        };
        let share = |passed: u64, total: u64| passed as f64 / total.max(1) as f64;
        let all = share(f2p_passed + p2p_passed, f2p_total + p2p_total);
        Some((all, share(f2p_passed, f2p_total)))
    }
}

/// A sample with no counts, such as a patch that did not apply, gives its reward.
fn share_passed(tally: &RowTally<'_>, pick: fn((f64, f64)) -> f64) -> Option<f64> {
    tally.samples().find_map(Run::tests_passed)?;
    let share = |run: &Run<'_>| run.tests_passed().map(pick).or_else(|| Some(run.reward?.to_f64()));
    average(tally.samples().filter_map(share))
}

/// `figures` are one benchmark's, best first.
fn mark_frontier(figures: &mut [Figures<'_>]) {
    let mut cheapest_better: Option<Fraction> = None;
    for equals in figures.chunk_by_mut(|a, b| a.score == b.score) {
        let cheapest = equals.iter().filter_map(|it| it.spending.usd.clone()).min();
        if cheapest.is_some() && (cheapest_better.is_none() || cheapest < cheapest_better) {
            equals.iter_mut().for_each(|it| it.on_frontier = it.spending.usd == cheapest);
            cheapest_better = cheapest;
        }
    }
}
