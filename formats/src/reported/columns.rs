//! The columns that a table of trials can have.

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
}

/// A column's first name is its own; the others are Harbor's and the providers'.
const NAMES: [(Column, &[&str]); 17] = [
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
];

impl Column {
    /// Only a heading's letters and digits count, in either case.
    pub(super) fn headed(heading: &str) -> Option<Self> {
        fn letters(text: &str) -> impl Iterator<Item = char> {
            text.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase())
        }
        let matches = |name: &&str| letters(name).eq(letters(heading));
        NAMES.iter().find(|(_, names)| names.iter().any(matches)).map(|(column, _)| *column)
    }

    pub(super) fn name(self) -> &'static str {
        let names = NAMES.iter().find(|(column, _)| *column == self);
        names.and_then(|(_, names)| names.first()).unwrap_or(&"")
    }
}
