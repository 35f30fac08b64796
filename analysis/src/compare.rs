//! Two rows, task by task.

use benchproof_rules::records::Contestant;
use benchproof_rules::{Fraction, Label, RowTally, Tally};
use serde::{Serialize, Serializer};

use crate::number::{Decimal, Float, Score, unit};
use crate::statistics::Interval;
use crate::view::View;

/// Over the tasks that both rows have samples of, each with equal weight.
#[derive(Debug, Serialize)]
pub struct Comparison<'a> {
    pub benchmark: &'a Label,
    pub a: Compared<'a>,
    pub b: Compared<'a>,
    pub tasks: usize,
    /// `a` less `b`.
    pub difference: Float,
    /// `None` if the difference is the same on every task.
    #[serde(flatten, serialize_with = "interval_fields")]
    pub interval: Option<Interval>,
    /// The tasks on which each did better.
    pub a_ahead: usize,
    pub b_ahead: usize,
    /// Only if they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub differing: Option<Vec<TaskMeans<'a>>>,
}

/// One row's score on the common tasks.
#[derive(Debug, Serialize)]
pub struct Compared<'a> {
    #[serde(flatten)]
    pub contestant: &'a Contestant,
    #[serde(flatten)]
    pub score: Score<Decimal>,
}

/// The two rows' mean rewards on one task.
#[derive(Debug, Serialize)]
pub struct TaskMeans<'a> {
    pub task: &'a Label,
    pub a: Decimal,
    pub b: Decimal,
}

fn interval_fields<S: Serializer>(interval: &Option<Interval>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_map([
        ("interval_low", interval.map(|it| Float(it.low))),
        ("interval_high", interval.map(|it| Float(it.high))),
        ("standard_error", interval.map(|it| Float(it.standard_error))),
    ])
}

/// One for each benchmark in which the two have samples of a task in common.
pub fn compare<'a>(
    view: &'a View<'_>,
    [a, b]: [&Contestant; 2],
    list_tasks: bool,
) -> Vec<Comparison<'a>> {
    let against_b = |ours: &'a RowTally<'_>| {
        let mut rows = view.rows().filter(|it| it.row.benchmark == ours.row.benchmark);
        compare_rows(&view.tally, ours, rows.find(|it| it.row.contestant == *b)?, list_tasks)
    };
    view.rows().filter(|it| it.row.contestant == *a).filter_map(against_b).collect()
}

fn compare_rows<'a>(
    tally: &Tally<'_>,
    a: &'a RowTally<'_>,
    b: &'a RowTally<'_>,
    list_tasks: bool,
) -> Option<Comparison<'a>> {
    let tasks: Vec<_> = (a.cells.iter())
        .filter_map(|(task, cell)| Some((*task, cell.mean()?, b.cells.get(task)?.mean()?)))
        .collect();
    let (unit, measure) = (unit(tally, &a.row), a.row.measure);
    let side = |contestant, sum: Fraction| {
        let value = Decimal((&sum * &unit).checked_div(&(tasks.len() as u64).into())?);
        Some(Compared { contestant, score: Score { measure, value } })
    };
    let benchmark = &a.row.benchmark;
    let a = side(&a.row.contestant, tasks.iter().map(|(_, a, _)| a).sum())?;
    let b = side(&b.row.contestant, tasks.iter().map(|(_, _, b)| b).sum())?;
    let differences = tasks.iter().map(|(_, a, b)| a.to_f64() - b.to_f64());
    Some(Comparison {
        benchmark,
        tasks: tasks.len(),
        difference: Float(a.score.value.0.to_f64() - b.score.value.0.to_f64()),
        interval: Interval::of_differences(differences).map(|it| it.scaled(unit.to_f64())),
        a_ahead: tasks.iter().filter(|(_, a, b)| a > b).count(),
        b_ahead: tasks.iter().filter(|(_, a, b)| a < b).count(),
        differing: list_tasks.then(|| {
            let differing = tasks.into_iter().filter(|(_, a, b)| a != b);
            differing.map(|(task, a, b)| TaskMeans { task, a: Decimal(a), b: Decimal(b) }).collect()
        }),
        a,
        b,
    })
}
