//! Tables of trials.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use benchproof_rules::records::{Contestant, ReportedTrial, Tokens, Usage};
use benchproof_rules::{Fraction, Label};

use super::columns::Column;
use super::dates::{self, Readings};
use super::grid::{Cells, Grid};
use super::numbers;
use super::table_error::{MAX_BYTES, MAX_TRIALS, TableError};

/// The agent of a row that names none.
pub const NO_AGENT: &str = "unknown";

#[derive(Debug, Default)]
pub struct Table {
    /// In the file's order.
    pub trials: Vec<ReportedTrial>,
    /// Each row that cannot be read: its line, and why.
    pub skipped: Vec<(u64, String)>,
    pub warnings: BTreeSet<String>,
    /// The most trials that one row's counts stand for.
    pub most_attempted: u64,
}

impl Table {
    pub fn read(path: &Path, benchmark: &Label) -> Result<Self, TableError> {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(TableError::TooLarge);
        }
        Self::parse(str::from_utf8(&bytes).map_err(|_| TableError::NotText)?, benchmark)
    }

    pub fn parse(text: &str, benchmark: &Label) -> Result<Self, TableError> {
        let mut grid = Grid::read(text)?;
        let has = |column| grid.columns.contains(&column);
        if let Some(column) = [Column::Task, Column::Model].into_iter().find(|it| !has(*it)) {
            return Err(TableError::Lacks(column.name()));
        }
        if !(has(Column::Reward) || has(Column::Passed) && has(Column::Attempted)) {
            return Err(TableError::NoReward);
        }
        let mut table = Self::default();
        if !grid.unknown.is_empty() {
            let names: Vec<&str> = grid.unknown.iter().take(20).map(String::as_str).collect();
            table.warnings.insert(format!("these columns are not read: {}", names.join(", ")));
        }
        table.keep_benchmark(&mut grid, benchmark)?;

        let mut reader = Reader {
            times: times(&grid)?,
            decimal_points: grid.decimal_points,
            labels: BTreeMap::new(),
            table,
        };
        for (line, cells) in &grid.rows {
            match cells.as_ref().map_err(String::clone).and_then(|cells| reader.row(cells)) {
                Ok((trial, rewards)) => reader.table.add(&trial, rewards)?,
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

    fn add(&mut self, trial: &ReportedTrial, rewards: Rewards) -> Result<(), TableError> {
        let count = if let Rewards::Counted { attempted, .. } = rewards { attempted } else { 1 };
        if self.trials.len() as u64 + count > MAX_TRIALS as u64 {
            return Err(TableError::TooManyTrials);
        }
        let with = |reward| ReportedTrial { reward, ..trial.clone() };
        match rewards {
            Rewards::One(reward) => self.trials.push(with(reward)),
            Rewards::Counted { passed, attempted } => {
                // Counts have no order, so the passes are spread evenly for a window to cut.
                let so_far = |trials: u64| (2 * trials * passed + attempted) / (2 * attempted);
                let passes = (0..attempted).map(|at| so_far(at + 1) - so_far(at));
                self.trials.extend(passes.map(|passes| with(Some(passes.into()))));
                self.most_attempted = self.most_attempted.max(attempted);
            }
        }
        Ok(())
    }
}

enum Rewards {
    One(Option<Fraction>),
    Counted { passed: u64, attempted: u64 },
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

struct Reader<'a> {
    times: BTreeMap<&'a str, Option<u64>>,
    decimal_points: bool,
    /// Names repeat, so each is checked once.
    labels: BTreeMap<&'a str, Result<Label, String>>,
    table: Table,
}

fn value<T>(
    cells: &Cells,
    column: Column,
    expected: &str,
    read: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>, String> {
    let text = cells.get(&column).filter(|text| !numbers::is_missing(text));
    let bad = |text: &str| {
        let text: String = text.chars().take(40).collect();
        format!("`{}` is {text:?}, which is not {expected}", column.name())
    };
    text.map(|text| read(text).ok_or_else(|| bad(text))).transpose()
}

impl<'a> Reader<'a> {
    fn row(&mut self, cells: &'a Cells) -> Result<(ReportedTrial, Rewards), String> {
        let task = self.label(cells, Column::Task)?.ok_or("`task` is empty")?;
        let (agent, model) = (self.label(cells, Column::Agent)?, self.label(cells, Column::Model)?);
        let agent = match (agent, &model) {
            (Some(agent), _) => agent,
            (None, Some(_)) => NO_AGENT.parse().map_err(|_| NO_AGENT)?,
            (None, None) => return Err("`model` is empty".to_owned()),
        };
        let time = |text: &str| self.times.get(text).copied().flatten();
        let millis = |text: &str| numbers::minutes_as_millis(text, self.decimal_points);
        let mut trial = ReportedTrial {
            id: None,
            task,
            reward: None,
            comparable: true,
            finished_at: value(cells, Column::FinishedAt, "a date or a time", time)?,
            duration_ms: value(cells, Column::Minutes, "a number", millis)?,
            steps: self.count(cells, Column::Steps)?,
            usage: self.usage(cells)?,
            contestant: Contestant { agent, model, effort: self.label(cells, Column::Effort)? },
            agent_version: self.label(cells, Column::AgentVersion)?,
            evidence: None,
            redactions: Vec::new(),
        };
        let rewards = self.rewards(cells)?;
        if matches!(rewards, Rewards::Counted { attempted: 2.., .. })
            && (trial.duration_ms.is_some() || trial.steps.is_some() || trial.usage.is_some())
        {
            self.warn("tokens, steps and minutes are left out of rows that count several trials");
            (trial.duration_ms, trial.steps, trial.usage) = (None, None, None);
        }
        Ok((trial, rewards))
    }

    /// They may be two things, so they are not merged.
    fn warn_of_twins(&mut self) {
        let mut seen = BTreeMap::new();
        for (name, _) in self.labels.iter().filter(|(_, label)| label.is_ok()) {
            if let Some(twin) = seen.insert(name.to_lowercase(), name) {
                let warning = format!("{twin:?} and {name:?} count as different names");
                self.table.warnings.insert(warning);
                return;
            }
        }
    }

    fn warn(&mut self, warning: &str) {
        self.table.warnings.insert(warning.to_owned());
    }

    fn label(&mut self, cells: &'a Cells, column: Column) -> Result<Option<Label>, String> {
        let text =
            cells.get(&column).filter(|it| column == Column::Task || !numbers::is_missing(it));
        let label = text.map(|text| self.labels.entry(text).or_insert_with(|| super::label(text)));
        label.cloned().transpose().map_err(|why| format!("`{}`: {why}", column.name()))
    }

    fn count(&self, cells: &Cells, column: Column) -> Result<Option<u64>, String> {
        value(cells, column, "a whole number", |text| numbers::count(text, self.decimal_points))
    }

    fn rewards(&self, cells: &Cells) -> Result<Rewards, String> {
        if let Some(reward) = value(cells, Column::Reward, "from 0 to 1", numbers::reward)? {
            return Ok(Rewards::One(reward));
        }
        match (self.count(cells, Column::Passed)?, self.count(cells, Column::Attempted)?) {
            (None, None) => Ok(Rewards::One(None)),
            (Some(passed), Some(attempted)) if passed <= attempted => {
                Ok(Rewards::Counted { passed, attempted })
            }
            (Some(_), Some(_)) => Err("`passed` is more than `attempted`".to_owned()),
            _ => Err("it has only one of `passed` and `attempted`".to_owned()),
        }
    }

    /// Usage that does not add up never costs a trial its reward.
    fn usage(&mut self, cells: &Cells) -> Result<Option<Usage>, String> {
        let count = |column| self.count(cells, column);
        let (all, uncached) = (count(Column::Input)?, count(Column::UncachedInput)?);
        let cache_read = count(Column::CacheRead)?.unwrap_or(0);
        let cache_write = count(Column::CacheWrite)?.unwrap_or(0);
        let total = match (uncached, all, count(Column::Output)?) {
            (None, None, None) => return Ok(None),
            (Some(input), _, Some(output)) => {
                Some(Tokens { input, cache_read, cache_write, output })
            }
            (None, Some(all), Some(output)) => {
                Tokens::from_inclusive(all, cache_read, cache_write, output)
            }
            _ => {
                self.warn("tokens are left out of rows that lack the input or the output");
                return Ok(None);
            }
        };
        if total.is_none() {
            self.warn(
                "tokens are left out of rows with more cached than `input_tokens`; if that column \
                 does not include the cached ones, name it `uncached_input_tokens`",
            );
        }
        Ok(total.map(|total| Usage { total, complete: true, requests: None }))
    }
}
