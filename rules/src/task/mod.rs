//! Tasks in Harbor's format, as far as it takes to derive a statement from their files.

mod error;
mod links;
mod parsed;
mod schema;
mod settings;
mod statement;

use std::collections::BTreeMap;

pub use error::{Problem, TaskError};
pub use links::followed;
pub use parsed::{INSTRUCTION_FILE, ParsedTask, short_name};
pub use settings::{Artifact, Collect, Phase, Settings, from_root};
pub use statement::with_lf;

use crate::records::Variable;

pub const CONFIG_FILE: &str = "task.toml";
/// In `tests/`: the fail-to-pass and pass-to-pass lists.
pub const LISTS_FILE: &str = "config.json";
/// In `tests/`: the true edges of an adjacency task.
pub const ANSWER_KEY_FILE: &str = "answer_key.json";
/// In an adjacency task's patch: the agent's edges.
pub const ANSWER_FILE: &str = "model_answer.json";
/// In `[metadata]`: true for a task whose tests are public, and which is not scored.
pub const EXAMPLE_KEY: &str = "public_example";
/// Where tasks in DeepSWE's form leave the agent's work, from the sandbox's root.
pub const PATCH_ARTIFACT: &str = "logs/artifacts/model.patch";

/// `tests` or `solution`, if the path lies in such a folder, the task's own or a step's.
pub fn secret_part(path: &str) -> Option<&str> {
    let in_step = path.strip_prefix("steps/").and_then(|rest| Some(rest.split_once('/')?.1));
    in_step.unwrap_or(path).split('/').next().filter(|top| matches!(*top, "tests" | "solution"))
}

pub fn variables(map: &BTreeMap<String, String>) -> Vec<Variable> {
    map.iter().map(|(name, value)| Variable { name: name.clone(), value: value.clone() }).collect()
}
