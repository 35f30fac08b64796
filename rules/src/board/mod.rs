//! From runs to the board, in exact fractions.

mod composite;
mod runs;

use std::collections::{BTreeMap, HashMap};

use benchproof_objects::Objects;
use rayon::prelude::*;

pub use self::runs::{Run, Status};
use crate::records::{
    Average, Board, CompositeRow, Contestant, Kind, Leaderboard, LeftOut, Measure, Policy, Row,
};
use crate::{Fraction, Label, Ledger, Refusal, Roots};

/// A ledger's runs under one policy, sorted into rows.
pub struct Tally<'a> {
    pub ledger: &'a Ledger,
    pub policy: Policy,
    /// Sorted by benchmark, agent, model and effort.
    pub rows: Vec<RowTally<'a>>,
    /// In words, how a reader has narrowed or split the runs. It is then not the board.
    pub selection: Option<String>,
}

pub struct RowTally<'a> {
    pub row: Row,
    /// By task.
    pub cells: BTreeMap<&'a Label, Cell<'a>>,
}

/// One contestant's runs of one task.
#[derive(Default)]
pub struct Cell<'a> {
    /// In log order.
    pub runs: Vec<Run<'a>>,
    pub reward_sum: Fraction,
    pub samples: u64,
}

/// A row's cells, while runs are being added to them.
#[derive(Default)]
struct Counting<'a> {
    cells: HashMap<&'a Label, Cell<'a>>,
    left_out: LeftOut,
    makes_row: bool,
}

impl Ledger {
    pub fn tally(&self, policy: &Policy) -> Tally<'_> {
        self.tally_of(policy, self.runs(policy))
    }

    /// `runs` are some of [`Self::runs`], in that order.
    pub fn tally_of<'a>(
        &'a self,
        policy: &Policy,
        runs: impl IntoIterator<Item = Run<'a>>,
    ) -> Tally<'a> {
        let mut tally = self.count(policy, runs, |cell, run| cell.runs.push(run));
        tally.rows.par_iter_mut().flat_map_iter(|row| row.cells.values_mut()).for_each(|cell| {
            cell.runs.reverse();
            cell.runs.sort_by_key(Run::place);
        });
        tally
    }

    /// It keeps no run, so it takes little memory however long the log is.
    pub fn leaderboard(&self, policy: &Policy, roots: Roots<'_>) -> Leaderboard {
        self.count(policy, self.runs(policy), |_, _| {}).leaderboard(roots)
    }

    fn count<'a>(
        &'a self,
        policy: &Policy,
        runs: impl IntoIterator<Item = Run<'a>>,
        keep: impl Fn(&mut Cell<'a>, Run<'a>),
    ) -> Tally<'a> {
        let mut rows: HashMap<(&Label, &Contestant), Counting<'_>> = HashMap::new();
        for mut run in runs {
            let row = rows.entry((run.benchmark, run.contestant)).or_default();
            let cell = row.cells.entry(run.task).or_default();
            cell.count_older(&mut run, policy.window);
            count_left_out(&mut row.left_out, run.status);
            row.makes_row |= run.makes_row;
            keep(cell, run);
        }
        // Or anyone could write on the board, by naming a model.
        rows.retain(|(benchmark, contestant), row| {
            row.makes_row
                || self.benchmark(benchmark).is_some_and(|it| it.lineup.contains(contestant))
        });
        // Sorted, so that no result depends on the order of a hash map.
        let rows = BTreeMap::from_iter(rows).into_iter().map(|((benchmark, contestant), row)| {
            let cells = BTreeMap::from_iter(row.cells);
            RowTally { row: self.row(benchmark, contestant, &cells, row.left_out, policy), cells }
        });
        Tally { ledger: self, policy: policy.clone(), rows: rows.collect(), selection: None }
    }

    fn row(
        &self,
        benchmark: &Label,
        contestant: &Contestant,
        cells: &BTreeMap<&Label, Cell<'_>>,
        left_out: LeftOut,
        policy: &Policy,
    ) -> Row {
        let measure = self.benchmark(benchmark).map_or(Measure::Iq, |found| found.measure);
        let sums = || cells.values().map(|cell| (&cell.reward_sum, cell.samples));
        let mean = mean(policy.average, sums());
        Row {
            benchmark: benchmark.clone(),
            contestant: contestant.clone(),
            measure,
            iq: mean.as_ref().filter(|_| measure == Measure::Iq).map(|mean| mean * &policy.scale),
            mean,
            reward_sum: sums().map(|(sum, _)| sum).sum(),
            samples: sums().map(|(_, samples)| samples).sum(),
            tasks: sums().filter(|(_, samples)| *samples > 0).count() as u64,
            left_out,
        }
    }

    pub(crate) fn check_board(&self, board: &Board, roots: Roots<'_>) -> Result<(), Refusal> {
        let derived = Objects::new().put_node(&self.leaderboard(&self.policy(), roots))?;
        if derived == board.leaderboard {
            Ok(())
        } else {
            Err(Refusal::WrongBoard { signed: board.leaderboard.id(), derived: derived.id() })
        }
    }
}

impl Tally<'_> {
    pub fn leaderboard(&self, roots: Roots<'_>) -> Leaderboard {
        let last = self.ledger.entries.iter().rposition(|entry| entry.kind != Kind::Board);
        let log_size = last.map_or(0, |index| index as u64 + 1);
        let (combined, composite) = self.composite();
        Leaderboard {
            policy: self.policy.clone(),
            log_size,
            log_root: roots(log_size),
            rows: self.rows.iter().map(|tally| tally.row.clone()).collect(),
            combined,
            composite,
        }
    }

    fn composite(&self) -> (Vec<Label>, Vec<CompositeRow>) {
        let rows = || self.rows.iter().map(|tally| &tally.row);
        let mut combined = composite::combined(&self.policy, rows());
        combined.retain(|name| {
            self.ledger.benchmark(name).is_none_or(|benchmark| benchmark.measure == Measure::Iq)
        });
        let composite = composite::rows(self.policy.composite, &combined, rows());
        (combined, composite)
    }
}

impl<'a> RowTally<'a> {
    /// By task, then in log order.
    pub fn runs(&self) -> impl Iterator<Item = &Run<'a>> {
        self.cells.values().flat_map(|cell| &cell.runs)
    }

    pub fn samples(&self) -> impl Iterator<Item = &Run<'a>> {
        self.cells.values().flat_map(Cell::sampled)
    }
}

impl<'a> Cell<'a> {
    pub fn sampled(&self) -> impl Iterator<Item = &Run<'a>> {
        self.runs.iter().filter(|run| run.status == Status::Sample)
    }

    /// Takes in a run that is older than its samples so far.
    fn count_older(&mut self, run: &mut Run<'_>, window: Option<u32>) {
        match run.reward {
            None => {}
            Some(_) if !is_in_window(window, self.samples) => run.status = Status::Superseded,
            Some(reward) => {
                self.reward_sum = &self.reward_sum + reward;
                self.samples += 1;
            }
        }
    }

    pub fn mean(&self) -> Option<Fraction> {
        self.reward_sum.checked_div(&self.samples.into())
    }
}

/// Whether a sample still counts when its cell has `newer` later ones.
pub fn is_in_window(window: Option<u32>, newer: u64) -> bool {
    window.is_none_or(|window| newer < u64::from(window))
}

/// From each task's sum of rewards and number of samples. `None` with no samples.
pub fn mean<'a>(
    average: Average,
    tasks: impl Iterator<Item = (&'a Fraction, u64)>,
) -> Option<Fraction> {
    // Dividing is slow, so tasks with equally many samples are added up first.
    let mut by_size: BTreeMap<u64, (Fraction, u64)> = BTreeMap::new();
    for (sum, samples) in tasks.filter(|(_, samples)| *samples > 0) {
        let (total, tasks) = by_size.entry(samples).or_default();
        (*total, *tasks) = (&*total + sum, *tasks + 1);
    }
    let (mut sum, mut count) = (Fraction::zero(), 0);
    for (size, (total, tasks)) in by_size {
        (sum, count) = match average {
            Average::Pooled => (&sum + &total, count + size * tasks),
            Average::PerTask => (&sum + &total.checked_div(&size.into())?, count + tasks),
        };
    }
    sum.checked_div(&count.into())
}

fn count_left_out(counts: &mut LeftOut, status: Status) {
    match status {
        Status::Sample | Status::Superseded => {}
        Status::Waiting => counts.waiting += 1,
        Status::Error => counts.errors += 1,
        Status::Abandoned => counts.abandoned += 1,
        Status::Frozen => counts.frozen += 1,
        Status::NotComparable => counts.not_comparable += 1,
        Status::Disputed => counts.disputed += 1,
        Status::Void => counts.void += 1,
        Status::Probation => counts.probation += 1,
    }
}
