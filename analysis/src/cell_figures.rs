//! The figures by which a volunteer chooses a cell. They are floats, since a table has many
//! thousands of cells and exact fractions are slow.

use std::collections::HashMap;

use benchproof_rules::records::{Benchmark, Contestant, Policy};
use benchproof_rules::{Ledger, LiveCell, LoggedSubmission, is_in_window};

use crate::statistics::average;

/// Means over the samples in the board's window, to four places.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CellFigures {
    /// Also those that have left the window.
    pub samples: u64,
    pub reward: Option<f64>,
    /// For a cell that has none of its own, these two are its contestant's on other tasks.
    pub minutes: Option<f64>,
    pub usd: Option<f64>,
}

/// Each submission's cost in dollars, by its position in one log.
#[derive(Default)]
pub struct CostCache {
    costs: HashMap<u64, f64>,
    /// The positions of the prices that were in force. A correction changes costs.
    prices: Vec<u64>,
}

/// In the order of [`Ledger::cells`].
pub fn cell_figures<'a>(
    ledger: &'a Ledger,
    benchmark: &'a Benchmark,
    costs: &mut CostCache,
) -> Vec<(LiveCell<'a>, CellFigures)> {
    let (sampling, prices) = (ledger.sampling(), Vec::from_iter(ledger.prices().map(|it| it.0)));
    if costs.prices != prices {
        *costs = CostCache { costs: HashMap::new(), prices };
    }
    let with_figures = |cell| (cell, own_figures(ledger, &cell, &sampling, costs));
    let mut cells: Vec<_> = ledger.cells(benchmark).map(with_figures).collect();

    let mut by_contestant: HashMap<&Contestant, Vec<&mut CellFigures>> = HashMap::new();
    for (cell, figures) in &mut cells {
        by_contestant.entry(cell.contestant).or_default().push(figures);
    }
    for row in by_contestant.into_values() {
        let minutes = rounded_mean(row.iter().filter_map(|figures| figures.minutes));
        let usd = rounded_mean(row.iter().filter_map(|figures| figures.usd));
        for figures in row {
            (figures.minutes, figures.usd) = (figures.minutes.or(minutes), figures.usd.or(usd));
        }
    }
    cells
}

fn own_figures(
    ledger: &Ledger,
    cell: &LiveCell<'_>,
    sampling: &Policy,
    costs: &mut CostCache,
) -> CellFigures {
    let (mut samples, mut window) = (0, Vec::new());
    for sample in cell.samples(sampling) {
        window.extend(is_in_window(sampling.window, samples).then_some(sample));
        samples += 1;
    }
    let submissions = || window.iter().map(|(submission, _)| *submission);
    CellFigures {
        samples,
        reward: rounded_mean(window.iter().map(|(_, reward)| reward.to_f64())),
        minutes: rounded_mean(submissions().filter_map(|it| Some(it.duration_ms? as f64 / 60e3))),
        usd: rounded_mean(submissions().filter_map(|it| costs.of(ledger, it))),
    }
}

fn rounded_mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    average(values).map(|mean| (mean * 1e4).round() / 1e4)
}

impl CostCache {
    fn of(&mut self, ledger: &Ledger, submission: &LoggedSubmission) -> Option<f64> {
        self.costs.get(&submission.index).copied().or_else(|| {
            let usd = ledger.cost(submission)?.usd.to_f64();
            Some(*self.costs.entry(submission.index).or_insert(usd))
        })
    }
}
