//! What programs read from the command and from the hub.
//!
//! These tests use only the binary and HTTP, so that they outlast any change within the crates.
//! After a change that is meant, run them with `INSTA_UPDATE=always` and review `expected/`.

mod backups;
mod fixture;
mod gate;
mod gateway;
mod grading;
mod hub;
mod operating;
mod redaction;
mod running;
mod server;
mod sorting;
mod tasks;
mod transcript;
mod volunteering;

use crate::support::{User, checkout, host};

const TASK: &str = "semver-precedence";

/// Copies a file or a folder of the checkout into the user's folder.
fn copy(user: &User, from: &str, to: &str) {
    host("cp", &["-r", checkout(from).to_str().unwrap(), user.path(to).to_str().unwrap()]);
}

/// An operator with a bundled task in `task`, and the scripted agents in `agents`.
fn with_task() -> User {
    let user = User::operator();
    copy(&user, &format!("tasks/programming/{TASK}"), "task");
    copy(&user, "tasks/agents", "agents");
    user
}

/// Runs a command that only sets the scene.
fn prepare(user: &User, line: &str) -> serde_json::Value {
    user.json(&Vec::from_iter(line.split_whitespace()))
}

#[track_caller]
fn text(value: &serde_json::Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string")).to_owned()
}
