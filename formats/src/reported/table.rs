//! Tables of trials.

use std::collections::{BTreeMap, BTreeSet};

use benchproof_rules::Label;
use benchproof_rules::records::{Policy, ReportedTrial};

use super::columns::Column;
use super::counts::Spreader;
use super::dates::{self, Readings};
use super::grid::{Cells, Grid};
use super::options::Options;
use super::row::{Reader, Rewards};
use super::table_error::{MAX_TRIALS, TableError};
use super::{listed, numbers};

/// Of an export's runs, only these had a result or an error.
const SETTLED: [&str; 5] = ["sample", "superseded", "error", "abandoned", "not_comparable"];

#[derive(Debug, Default)]
pub struct Table {
    /// In the file's order.
    pub trials: Vec<ReportedTrial>,
    /// Each row that cannot be read: its line, and why.
    pub skipped: Vec<(u64, String)>,
    pub warnings: BTreeSet<String>,
    /// The most trials that one row's counts stand for.
    pub most_attempted: u64,
    /// It is a JSON list, so `skipped` counts its items, and not lines.
    pub is_list: bool,
    /// `export trials` wrote it.
    pub is_export: bool,
}

impl Table {
    pub fn parse(text: &str, benchmark: &Label) -> Result<Self, TableError> {
        Self::parse_with(text, &Options::new(benchmark), &Policy::default())
    }

    pub(super) fn parse_with(
        text: &str,
        options: &Options,
        policy: &Policy,
    ) -> Result<Self, TableError> {
        let mut grid = Grid::read(text, &options.columns)?;
        let has = |column| grid.columns.contains(&column);
        let needed = [
            (Column::Task, has(Column::Task)),
            (Column::Model, has(Column::Model) || options.model.is_some()),
            (Column::Reward, has(Column::Reward) || has(Column::Passed)),
        ];
        if let Some((column, _)) = needed.into_iter().find(|(_, is_there)| !is_there) {
            return Err(TableError::Lacks { column: column.name(), has: listed(&grid.headings) });
        }
        let mut table =
            Self { is_list: grid.is_list, is_export: grid.is_export, ..Self::default() };
        table.warnings.extend(grid.notes.drain(..));
        if !grid.unknown.is_empty() {
            table.warnings.insert(format!("these columns are not read: {}", listed(&grid.unknown)));
        }
        table.keep_benchmark(&mut grid, &options.benchmark)?;
        table.keep_settled(&mut grid);
        check_scale(&grid)?;

        let mut reader = Reader {
            times: times(&grid)?,
            decimal_points: grid.decimal_points,
            labels: BTreeMap::new(),
            options,
            table,
        };
        let mut spreader = Spreader::new(policy);
        for (line, cells) in &grid.rows {
            match cells.as_ref().map_err(String::clone).and_then(|cells| reader.row(cells)) {
                Ok((trial, rewards)) => reader.table.add(&trial, rewards, &mut spreader)?,
                Err(why) => reader.table.skipped.push((*line, why)),
            }
        }
        reader.warn_of_twins();
        Ok(reader.table)
    }

    /// A table of several benchmarks gives only the rows of this one.
    fn keep_benchmark(&mut self, grid: &mut Grid, benchmark: &Label) -> Result<(), TableError> {
        fn named(row: &(u64, Result<Cells, String>)) -> Option<&str> {
            Some(row.1.as_ref().ok()?.get(&Column::Benchmark)?)
        }
        let names: BTreeSet<&str> = grid.rows.iter().filter_map(named).collect();
        if names.len() > 1 {
            if !names.contains(&**benchmark) {
                return Err(TableError::OtherBenchmarks(benchmark.clone()));
            }
            self.warnings.insert(format!("rows of other benchmarks than {benchmark} are left out"));
            grid.rows.retain(|row| named(row).is_none_or(|name| name == &**benchmark));
        }
        Ok(())
    }

    fn keep_settled(&mut self, grid: &mut Grid) {
        let all = grid.rows.len();
        grid.rows.retain(|(_, cells)| {
            let status = cells.as_ref().ok().and_then(|cells| cells.get(&Column::Status));
            status.is_none_or(|status| SETTLED.contains(&&**status))
        });
        if grid.rows.len() < all {
            let warning =
                "runs that are waiting, frozen, disputed, void or on probation are left out";
            self.warnings.insert(warning.to_owned());
        }
    }

    fn add(
        &mut self,
        trial: &ReportedTrial,
        rewards: Rewards,
        spreader: &mut Spreader,
    ) -> Result<(), TableError> {
        let count = if let Rewards::Counted { attempted, .. } = rewards { attempted } else { 1 };
        if self.trials.len() as u64 + count > MAX_TRIALS as u64 {
            return Err(TableError::TooManyTrials);
        }
        let with = |reward| ReportedTrial { reward, ..trial.clone() };
        match rewards {
            Rewards::One(reward) => self.trials.push(with(reward)),
            Rewards::Counted { passed, attempted } => {
                let passes = spreader.spread(&trial.contestant, passed, attempted);
                self.trials.extend(passes.map(|passes| with(Some(passes.into()))));
                self.most_attempted = self.most_attempted.max(attempted);
            }
        }
        Ok(())
    }
}

/// On a scale of 100, a 1 is no full pass, and the zeros alone are no sample of the rest.
fn check_scale(grid: &Grid) -> Result<(), TableError> {
    let (mut lead, mut first) = (0_i64, None);
    for (line, cells) in &grid.rows {
        let Some(text) = cells.as_ref().ok().and_then(|it| it.get(&Column::Reward)) else {
            continue;
        };
        match numbers::reward(text) {
            Some(reward) => lead -= i64::from(reward.is_some_and(|it| !it.is_zero())),
            None if numbers::is_above_one(text) => {
                lead += 1;
                first.get_or_insert((*line, text));
            }
            None => {}
        }
    }
    let first = first.filter(|_| lead > 0);
    first.map_or(Ok(()), |(line, text)| Err(TableError::OutOfRange { line, text: text.clone() }))
}

/// Each spelling of a time in the table, read. One date that can be read only one way, such as
/// 13/05/2026, settles the order for all.
fn times(grid: &Grid) -> Result<BTreeMap<&str, Option<u64>>, TableError> {
    let mut read: BTreeMap<&str, (u64, Readings)> = BTreeMap::new();
    for (line, cells) in &grid.rows {
        if let Some(text) = cells.as_ref().ok().and_then(|cells| cells.get(&Column::FinishedAt)) {
            read.entry(text).or_insert_with(|| (*line, dates::read(text)));
        }
    }
    let all = || read.values().map(|(_, readings)| readings);
    let day_first = all().any(|it| it.day_first.is_some() && it.month_first.is_none());
    let month_first = all().any(|it| it.month_first.is_some() && it.day_first.is_none());
    let in_doubt = read.iter().filter(|(_, (_, it))| it.day_first != it.month_first);
    if let Some((text, (line, _))) = in_doubt.min_by_key(|(_, (line, _))| *line)
        && day_first == month_first
    {
        return Err(TableError::DateOrder { line: *line, text: (*text).to_owned() });
    }
    let pick = |it: Readings| if day_first { it.day_first } else { it.month_first };
    Ok(read.iter().map(|(text, (_, readings))| (*text, pick(*readings))).collect())
}
