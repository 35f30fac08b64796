//! Tasks in Harbor's format: task.toml and the folder around it.

mod digests;
mod dockerfile;
mod error;
mod folder;
mod links;
mod replayable;
mod schema;
mod settings;
mod statement;

use std::collections::BTreeMap;

pub use digests::nar_digest;
pub use error::{Problem, Refusal, TaskError};
pub use folder::{TaskFolder, TestsImage, find_tasks, short_name};
pub use settings::{Collect, Phase};
pub use statement::{Drift, drift, folder_drift};

use crate::records::Variable;

const CONFIG_FILE: &str = "task.toml";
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
fn secret_part(path: &str) -> Option<&str> {
    let in_step = path.strip_prefix("steps/").and_then(|rest| Some(rest.split_once('/')?.1));
    in_step.unwrap_or(path).split('/').next().filter(|top| matches!(*top, "tests" | "solution"))
}

fn variables(map: &BTreeMap<String, String>) -> Vec<Variable> {
    map.iter().map(|(name, value)| Variable { name: name.clone(), value: value.clone() }).collect()
}
