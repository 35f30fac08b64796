//! A table with a row for each task and a column for each model, or the other way round.

use std::collections::BTreeMap;

use super::columns::Column;
use super::grid::{Cells, Grid};
use super::table_error::{MAX_TRIALS, TableError};
use super::{letters, numbers};

/// Rows and columns that sum up the others.
const SUMMARIES: [&str; 10] =
    ["all", "average", "avg", "grandtotal", "mean", "overall", "rank", "std", "sum", "total"];

pub(super) struct Matrix {
    /// What a row stands for, and what a column does.
    down: Column,
    across: Column,
    headings: Vec<String>,
    columns: Vec<Option<Column>>,
    /// The cells that are not empty, by their places.
    rows: Vec<(u64, BTreeMap<usize, String>)>,
    cells: usize,
}

fn is_summary(name: &str) -> bool {
    SUMMARIES.contains(&&*letters(name))
}

impl Matrix {
    /// `None` if these are the headings of a table with one trial in each row.
    pub(super) fn headed(headings: &[&str], columns: &[Option<Column>]) -> Option<Self> {
        let has = |column| columns.contains(&Some(column));
        let (down, across) = match (has(Column::Task), has(Column::Model)) {
            (true, false) => (Column::Task, Column::Model),
            (false, true) => (Column::Model, Column::Task),
            _ => return None,
        };
        let free =
            headings.iter().zip(columns).filter(|(name, it)| it.is_none() && !name.is_empty());
        (free.count() >= 2 && !has(Column::Reward) && !has(Column::Passed)).then(|| Self {
            down,
            across,
            headings: headings.iter().map(|it| it.trim().to_owned()).collect(),
            columns: columns.to_vec(),
            rows: Vec::new(),
            cells: 0,
        })
    }

    pub(super) fn push(
        &mut self,
        line: u64,
        cells: BTreeMap<usize, String>,
    ) -> Result<(), TableError> {
        self.cells += cells.len().saturating_sub(1).max(1);
        self.rows.push((line, cells));
        if self.cells > MAX_TRIALS { Err(TableError::TooManyTrials) } else { Ok(()) }
    }

    /// Each cell that holds a result becomes a row of the grid.
    pub(super) fn melt(self, grid: &mut Grid) -> Result<(), TableError> {
        let mut votes = vec![0_i64; self.headings.len()];
        for (at, text) in self.rows.iter().flat_map(|(_, cells)| cells) {
            let is_reward = numbers::reward(text).is_some() || numbers::is_above_one(text);
            if let Some(vote) = votes.get_mut(*at).filter(|_| !numbers::is_missing(text)) {
                *vote += if is_reward { 1 } else { -1 };
            }
        }
        let holds_rewards = |at: &usize| {
            let name = &self.headings[*at];
            self.columns[*at].is_none() && !name.is_empty() && !is_summary(name) && votes[*at] > 0
        };
        let values: Vec<usize> = (0..self.headings.len()).filter(holds_rewards).collect();
        if values.len() < 2 {
            return Ok(());
        }
        values.iter().for_each(|at| _ = grid.unknown.remove(&self.headings[*at]));
        // Any other figure is of the whole row, and not of one trial.
        let figures = grid.columns.split_off(&Column::Reward);
        grid.unknown.extend(figures.iter().map(|column| column.name().to_owned()));
        grid.columns.extend([self.across, Column::Reward]);
        let (down, across) = (self.down.name(), self.across.name());
        grid.notes.push(format!(
            "it is read as a matrix: a {down} in each row, a {across} in each column"
        ));
        for (line, texts) in &self.rows {
            let names =
                texts.iter().filter_map(|(at, it)| Some(((*self.columns.get(*at)?)?, it.clone())));
            let names: Cells = names.filter(|(column, _)| *column < Column::Reward).collect();
            if let Some(name) = names.get(&self.down).filter(|name| is_summary(name)) {
                grid.notes.push(format!("the row {name:?} sums up the others, so it is left out"));
                continue;
            }
            let is_result = |(at, text): &(&usize, &String)| {
                values.binary_search(at).is_ok() && !numbers::is_missing(text)
            };
            for (at, reward) in texts.iter().filter(is_result) {
                let mut cells = names.clone();
                cells.insert(self.across, self.headings[*at].clone());
                cells.insert(Column::Reward, reward.clone());
                grid.push(*line, Ok(cells))?;
            }
        }
        Ok(())
    }
}
