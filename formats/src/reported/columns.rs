//! The columns that a table of trials can have.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::table_error::TableError;
use super::{letters, listed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Column {
    Benchmark,
    Task,
    Agent,
    AgentVersion,
    Model,
    Effort,
    Reward,
    Passed,
    Attempted,
    FinishedAt,
    Minutes,
    Steps,
    /// All input, cached or not.
    Input,
    UncachedInput,
    CacheRead,
    CacheWrite,
    Output,
    Cost,
    /// These three are read only from what `export trials` wrote.
    Id,
    Status,
    UsageComplete,
}

/// A column's first name is its own; the others are Harbor's and the providers'.
const NAMES: [(Column, &[&str]); 18] = [
    (Column::Benchmark, &["benchmark"]),
    (Column::Task, &["task", "task_name"]),
    (Column::Agent, &["agent", "agent_name"]),
    (Column::AgentVersion, &["agent_version"]),
    (Column::Model, &["model", "model_name"]),
    (Column::Effort, &["effort", "reasoning_effort"]),
    (Column::Reward, &["reward"]),
    (Column::Passed, &["passed"]),
    (Column::Attempted, &["attempted"]),
    (Column::FinishedAt, &["finished_at"]),
    (Column::Minutes, &["minutes"]),
    (Column::Steps, &["steps"]),
    (Column::Input, &["input_tokens", "n_input_tokens", "prompt_tokens"]),
    (Column::UncachedInput, &["uncached_input_tokens"]),
    (Column::CacheRead, &["cache_read_tokens", "cached_tokens", "cache_tokens", "n_cache_tokens"]),
    (Column::CacheWrite, &["cache_write_tokens", "cache_creation_tokens"]),
    (Column::Output, &["output_tokens", "n_output_tokens", "completion_tokens"]),
    (Column::Cost, &["cost_usd"]),
];

/// Usual names, which count only in a table that has none of the above for that column.
const OTHER_NAMES: [(Column, &[&str]); 9] = [
    (
        Column::Task,
        &[
            "task_id",
            "instance_id",
            "instance",
            "sample_id",
            "problem_id",
            "problem",
            "question_id",
        ],
    ),
    (Column::Agent, &["scaffold", "harness"]),
    (Column::Model, &["model_id", "model_name_or_path", "llm"]),
    (
        Column::Reward,
        &["score", "resolved", "is_resolved", "success", "solved", "correct", "is_correct", "pass"],
    ),
    (Column::Attempted, &["attempts", "n_attempts", "n_trials"]),
    (Column::FinishedAt, &["date", "timestamp", "completed_at", "ended_at"]),
    (Column::Minutes, &["duration_minutes", "duration_min"]),
    (Column::Steps, &["n_steps", "api_calls", "turns"]),
    (Column::Cost, &["cost", "total_cost", "total_cost_usd", "usd"]),
];

/// What `export trials` calls them.
const EXPORTED: [(Column, &str); 6] = [
    (Column::Reward, "reward_fraction"),
    (Column::FinishedAt, "time"),
    (Column::Cost, "stated_cost_usd"),
    (Column::Id, "id"),
    (Column::Status, "status"),
    (Column::UsageComplete, "usage_complete"),
];

pub(super) fn is_export(headings: &[&str]) -> bool {
    ["reward_fraction", "status", "board", "log_size"].iter().all(|name| headings.contains(name))
}

/// The user's word on which heading is a column's: `COLUMN=HEADING`.
#[derive(Clone, Debug)]
pub struct Mapping {
    column: Column,
    heading: String,
}

impl FromStr for Mapping {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, heading) = text.split_once('=').ok_or("expected COLUMN=HEADING")?;
        let column = find(&NAMES, &letters(name)).ok_or_else(|| {
            format!("the columns are {}", listed(NAMES.iter().map(|(column, _)| column.name())))
        })?;
        Ok(Self { column, heading: heading.trim().to_owned() })
    }
}

fn find(table: &[(Column, &[&str])], heading: &str) -> Option<Column> {
    let matches = |name: &&str| name.chars().filter(|c| *c != '_').eq(heading.chars());
    table.iter().find(|(_, names)| names.iter().any(matches)).map(|(column, _)| *column)
}

/// Why a heading is taken for a column. The first of these outweighs the rest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Claim {
    Mapped,
    Exported,
    Named,
    Usual,
}

impl Column {
    /// Only a heading's letters and digits count, in either case.
    pub(super) fn headed(heading: &str, mappings: &[Mapping]) -> Option<(Self, Claim)> {
        let plain = letters(heading);
        let is_mapped = |it: &&Mapping| {
            it.heading == heading.trim() || !plain.is_empty() && letters(&it.heading) == plain
        };
        (mappings.iter().find(is_mapped).map(|it| (it.column, Claim::Mapped)))
            .or_else(|| Some((find(&NAMES, &plain)?, Claim::Named)))
            .or_else(|| Some((find(&OTHER_NAMES, &plain)?, Claim::Usual)))
    }

    /// The column under each heading.
    pub(super) fn under(
        headings: &[&str],
        mappings: &[Mapping],
    ) -> Result<Vec<Option<Self>>, TableError> {
        let exported = if is_export(headings) { &EXPORTED[..] } else { &[] };
        let mut claims: BTreeMap<Self, Vec<(Claim, usize)>> = BTreeMap::new();
        for (at, heading) in headings.iter().enumerate() {
            let own = exported.iter().find(|(_, name)| name == heading);
            let own = own.map(|(column, _)| (*column, Claim::Exported));
            if let Some((column, claim)) = own.or_else(|| Self::headed(heading, mappings)) {
                claims.entry(column).or_default().push((claim, at));
            }
        }
        let is_met =
            |column| claims.get(column).into_iter().flatten().any(|it| it.0 == Claim::Mapped);
        if let Some(Mapping { heading, .. }) = mappings.iter().find(|it| !is_met(&it.column)) {
            return Err(TableError::NoSuchHeading {
                heading: heading.clone(),
                has: listed(headings),
            });
        }
        // Beside counts, a score is their mean. With no count of attempts, `passed` is yes or no.
        let is_usual =
            |column| claims.get(&column).is_some_and(|it| it.iter().all(|it| it.0 == Claim::Usual));
        let has = |column| claims.contains_key(&column);
        if has(Self::Passed) && has(Self::Attempted) && is_usual(Self::Reward) {
            claims.remove(&Self::Reward);
        } else if !has(Self::Attempted)
            && let Some(passed) = claims.remove(&Self::Passed)
        {
            let rewards = claims.entry(Self::Reward).or_default();
            rewards.extend(passed.into_iter().map(|(_, at)| (Claim::Usual, at)));
        } else if !claims.contains_key(&Self::Passed) {
            claims.remove(&Self::Attempted);
        }
        let mut columns = vec![None; headings.len()];
        for (column, mut claims) in claims {
            claims.sort();
            let is_needed = matches!(column, Self::Task | Self::Model | Self::Reward);
            match claims[..] {
                [(Claim::Usual, _), (Claim::Usual, _), ..] if !is_needed => {}
                [(first, a), (second, b), ..] if first == second => {
                    let headings = listed([headings[a], headings[b]]);
                    return Err(TableError::Twice { column: column.name(), headings });
                }
                [(_, at), ..] => columns[at] = Some(column),
                [] => {}
            }
        }
        Ok(columns)
    }

    pub(super) fn name(self) -> &'static str {
        let names = NAMES.iter().find(|(column, _)| *column == self);
        let exported = || Some(EXPORTED.iter().find(|(column, _)| *column == self)?.1);
        names.and_then(|(_, names)| names.first().copied()).or_else(exported).unwrap_or_default()
    }
}
