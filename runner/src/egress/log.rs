//! Every attempt to leave the sandbox.

use serde::{Deserialize, Serialize};

use crate::machine::unix_now;

/// In a run's evidence, and in a grade's output.
pub const EGRESS_FILE: &str = "egress.jsonl";
/// Past this many lines, an attempt is counted on a line that is already there.
const MAX_LINES: usize = 10_000;
const MAX_TARGET_BYTES: usize = 260;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Answer {
    Allowed,
    Denied,
    /// The task's network allows it.
    Task,
    /// It was answered from the recorded downloads.
    Recorded,
    /// The host is the agent's, but the path is not one that gets its login.
    PathDenied,
    /// Allowed, but it did not answer, or its certificate is not valid.
    Unreachable,
    /// The agent did not accept the proxy's certificate.
    Distrusted,
}

/// One line of the egress log. It never holds a query or a header, and a path only if that was denied.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct EgressLine {
    time: u64,
    pub(crate) target: String,
    #[serde(rename = "verdict")]
    pub(crate) answer: Answer,
    count: u64,
}

pub(super) fn record(log: &mut Vec<EgressLine>, target: &str, answer: Answer) {
    let is_full = log.len() >= MAX_LINES;
    let is_odd = target.len() > MAX_TARGET_BYTES;
    let target = if is_odd || is_full && answer != Answer::Allowed { "(other)" } else { target };
    let is_counted = is_full || matches!(answer, Answer::Task | Answer::Recorded);
    let is_same =
        |line: &&mut EgressLine| is_counted && line.target == target && line.answer == answer;
    match log.iter_mut().rfind(is_same) {
        Some(line) => line.count += 1,
        None => log.push(EgressLine { time: unix_now(), target: target.into(), answer, count: 1 }),
    }
}

pub(crate) fn log_lines(log: &[EgressLine]) -> String {
    log.iter().map(|line| format!("{}\n", crate::json::sorted(line))).collect()
}
