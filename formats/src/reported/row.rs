//! One row of a table, as a trial.

use std::collections::BTreeMap;

use benchproof_rules::records::{ReportedTrial, Tokens, Usage};
use benchproof_rules::{Fraction, Label};

use super::columns::Column;
use super::grid::Cells;
use super::options::Options;
use super::table::Table;
use super::{bare_trial, numbers};

pub(super) enum Rewards {
    One(Option<Fraction>),
    Counted { passed: u64, attempted: u64 },
}

pub(super) struct Reader<'a> {
    pub(super) times: BTreeMap<&'a str, Option<u64>>,
    pub(super) decimal_points: bool,
    /// Names repeat, so each is checked once.
    pub(super) labels: BTreeMap<&'a str, Result<Label, String>>,
    pub(super) options: &'a Options,
    pub(super) table: Table,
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
    pub(super) fn row(&mut self, cells: &'a Cells) -> Result<(ReportedTrial, Rewards), String> {
        let task = self.label(cells, Column::Task)?.ok_or("`task` is empty")?;
        let (agent, model) = (self.label(cells, Column::Agent)?, self.label(cells, Column::Model)?);
        if agent.is_none() && model.is_none() && self.options.model.is_none() {
            return Err("`model` is empty".to_owned());
        }
        let contestant = self.options.filled(agent, model, self.label(cells, Column::Effort)?)?;
        let cost = |text: &str| numbers::cost(text, self.decimal_points);
        let cost_usd = value(cells, Column::Cost, "an amount of US dollars", cost);
        let time = |text: &str| self.times.get(text).copied().flatten();
        let millis = |text: &str| numbers::minutes_as_millis(text, self.decimal_points);
        let mut trial = ReportedTrial {
            id: cells.get(&Column::Id).and_then(|id| id.parse().ok()),
            comparable: cells.get(&Column::Status).is_none_or(|it| it != "not_comparable"),
            finished_at: value(cells, Column::FinishedAt, "a date or a time", time)?,
            duration_ms: value(cells, Column::Minutes, "a number", millis)?,
            steps: self.count(cells, Column::Steps)?,
            cost_usd: cost_usd.clone().unwrap_or_default(),
            usage: self.usage(cells)?,
            agent_version: self.label(cells, Column::AgentVersion)?,
            ..bare_trial(task, contestant)
        };
        if cost_usd.is_err() {
            self.warn("costs that are not amounts of US dollars are left out");
        }
        let rewards = self.rewards(cells)?;
        if matches!(rewards, Rewards::Counted { attempted: 2.., .. })
            && (trial.duration_ms.is_some()
                || trial.steps.is_some()
                || trial.usage.is_some()
                || trial.cost_usd.is_some())
        {
            self.warn(
                "tokens, costs, steps and minutes are left out of rows that count several trials",
            );
            (trial.duration_ms, trial.steps, trial.usage, trial.cost_usd) =
                (None, None, None, None);
        }
        Ok((trial, rewards))
    }

    /// They may be two things, so they are not merged.
    pub(super) fn warn_of_twins(&mut self) {
        let mut seen = BTreeMap::new();
        for name in self.labels.values().flatten().map(|label| &**label) {
            if let Some(twin) = seen.insert(name.to_lowercase(), name).filter(|it| *it != name) {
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
        let complete =
            cells.get(&Column::UsageComplete).is_none_or(|it| !it.eq_ignore_ascii_case("false"));
        Ok(total.map(|total| Usage { total, complete, requests: None }))
    }
}
