//! A board turned on its side: what each task says of the rows.

use std::collections::BTreeMap;

use benchproof_rules::{Cell, Fraction, Label, RowTally};
use serde::Serialize;

use crate::number::Float;
use crate::statistics::{average, correlation};
use crate::view::View;

/// With fewer, a correlation says nothing.
const FEWEST_ROWS: usize = 4;
const INVERTED_BELOW: f64 = -0.2;

#[derive(Serialize)]
pub struct TaskFigures<'a> {
    pub benchmark: &'a Label,
    pub task: &'a Label,
    /// Those with a sample of it, and those with a sample that earned 1.
    pub rows: usize,
    pub solved_by: usize,
    pub samples: u64,
    /// Each row weighs the same.
    pub mean_reward: Float,
    /// Those with several samples, and those among them whose samples differ.
    pub repeated_rows: usize,
    pub flaky_rows: usize,
    /// Between the rows' rewards here and on their other tasks.
    pub correlation: Option<Float>,
    pub kinds: Vec<TaskKind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskKind {
    Unsolved,
    Saturated,
    Flaky,
    /// Weak rows beat strong ones.
    Inverted,
}

impl TaskKind {
    pub const ALL: [Self; 4] = [Self::Unsolved, Self::Saturated, Self::Flaky, Self::Inverted];

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// One row's samples of a task, with its mean reward there and on its other tasks.
struct Attempt<'a> {
    cell: &'a Cell<'a>,
    here: f64,
    elsewhere: Option<f64>,
}

/// By benchmark, hardest first.
pub fn task_figures<'a>(view: &'a View<'a>) -> Vec<TaskFigures<'a>> {
    let mut attempts = BTreeMap::<_, Vec<Attempt<'_>>>::new();
    for RowTally { row, cells } in view.rows() {
        let sampled = cells.iter().filter(|(_, cell)| cell.samples > 0);
        let means: Vec<_> = sampled
            .map(|(task, cell)| (*task, cell, cell.reward_sum.to_f64() / cell.samples as f64))
            .collect();
        let (sum, others) =
            (means.iter().map(|it| it.2).sum::<f64>(), means.len().saturating_sub(1));
        for (task, cell, here) in means {
            let elsewhere = (others > 0).then(|| (sum - here) / others as f64);
            attempts.entry((&row.benchmark, task)).or_default().push(Attempt {
                cell,
                here,
                elsewhere,
            });
        }
    }
    let mut all: Vec<_> =
        attempts.iter().map(|(names, attempts)| figures(*names, attempts)).collect();
    all.sort_by(|a, b| {
        a.benchmark.cmp(b.benchmark).then(a.mean_reward.0.total_cmp(&b.mean_reward.0))
    });
    all
}

fn figures<'a>(
    (benchmark, task): (&'a Label, &'a Label),
    attempts: &[Attempt<'_>],
) -> TaskFigures<'a> {
    fn rewards<'a>(attempt: &Attempt<'a>) -> impl Iterator<Item = &'a Fraction> {
        attempt.cell.sampled().filter_map(|run| run.reward)
    }
    let rows_where = |holds: fn(&&Attempt<'_>) -> bool| attempts.iter().filter(holds).count();
    let solved_by = rows_where(|it| rewards(it).any(Fraction::is_one));
    let repeated_rows = rows_where(|it| it.cell.samples > 1);
    let flaky_rows = rows_where(|it| rewards(it).min() != rewards(it).max());
    let pairs: Vec<_> = attempts.iter().filter_map(|it| Some((it.here, it.elsewhere?))).collect();
    let correlation = correlation(&pairs).filter(|_| pairs.len() >= FEWEST_ROWS);
    let is = |kind: &TaskKind| match kind {
        TaskKind::Unsolved => solved_by == 0,
        TaskKind::Saturated => attempts.iter().flat_map(rewards).all(Fraction::is_one),
        TaskKind::Flaky => flaky_rows > 0 && 2 * flaky_rows >= repeated_rows,
        TaskKind::Inverted => correlation.is_some_and(|it| it < INVERTED_BELOW),
    };
    TaskFigures {
        benchmark,
        task,
        rows: attempts.len(),
        solved_by,
        samples: attempts.iter().map(|it| it.cell.samples).sum(),
        mean_reward: Float(average(attempts.iter().map(|it| it.here)).unwrap_or_default()),
        repeated_rows,
        flaky_rows,
        correlation: correlation.map(Float),
        kinds: TaskKind::ALL.into_iter().filter(is).collect(),
    }
}
