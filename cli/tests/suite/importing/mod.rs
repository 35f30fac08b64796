//! Results as other people and other tools write them.

mod published;
mod tables;
mod with_tools;

use serde_json::Value;

use crate::support::User;

/// Each trial's `fields`, with spaces between, in sorted order.
fn trials(user: &User, benchmark: &str, fields: &[&str]) -> Vec<String> {
    let all = user.json(&["export", "trials", "--tier", "reported", "--benchmark", benchmark]);
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let line = |trial: &Value| Vec::from_iter(fields.iter().map(|it| text(&trial[it]))).join(" ");
    let mut lines: Vec<_> = all.as_array().unwrap().iter().map(line).collect();
    lines.sort();
    lines
}

fn results(user: &User, benchmark: &str) -> Vec<String> {
    trials(user, benchmark, &["model", "task", "reward_fraction"])
}

/// All that the import printed.
fn import(user: &User, path: &str, benchmark: &str, flags: &[&str]) -> String {
    user.fails(0, &[&["import", path, "--benchmark", benchmark], flags].concat())
}
