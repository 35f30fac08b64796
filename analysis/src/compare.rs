//! Two rows, task by task.

use benchproof_rules::{Fraction, Label, RowTally, Tally};

use crate::Interval;

/// Over the tasks that both rows have samples of, each with equal weight.
#[derive(Clone, Debug)]
pub struct Comparison<'a> {
    /// Each common task, with the two rows' mean rewards on it.
    pub tasks: Vec<(&'a Label, Fraction, Fraction)>,
    /// The two scores on those tasks.
    pub a: Fraction,
    pub b: Fraction,
    /// `a` less `b`.
    pub difference: f64,
    /// `None` if the difference is the same on every task.
    pub interval: Option<Interval>,
    /// The tasks on which each did better.
    pub a_ahead: usize,
    pub b_ahead: usize,
}

/// `None` if they have no task in common.
pub fn compare<'a>(
    tally: &Tally<'_>,
    a: &RowTally<'a>,
    b: &RowTally<'_>,
) -> Option<Comparison<'a>> {
    let tasks: Vec<_> = (a.cells.iter())
        .filter_map(|(task, cell)| Some((*task, cell.mean()?, b.cells.get(task)?.mean()?)))
        .collect();
    let unit = crate::unit(tally, &a.row);
    let score = |sum: Fraction| (&sum * &unit).checked_div(&(tasks.len() as u64).into());
    let a = score(tasks.iter().map(|(_, a, _)| a).sum())?;
    let b = score(tasks.iter().map(|(_, _, b)| b).sum())?;
    let differences = tasks.iter().map(|(_, a, b)| a.to_f64() - b.to_f64());
    Some(Comparison {
        difference: a.to_f64() - b.to_f64(),
        interval: Interval::of_differences(differences).map(|it| it.scaled(unit.to_f64())),
        a_ahead: tasks.iter().filter(|(_, a, b)| a > b).count(),
        b_ahead: tasks.iter().filter(|(_, a, b)| a < b).count(),
        tasks,
        a,
        b,
    })
}
