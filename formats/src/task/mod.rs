//! Task folders in Harbor's format: finding and reading them, and what other tools make of them.

mod compose;
mod digests;
mod dockerfile;
mod drift;
mod exclude;
mod folder;
mod replayable;
mod search;

use benchproof_rules::records::Health;
pub use compose::{Build, Declared, ImageOrigin};
pub use digests::nar_digest;
pub use dockerfile::{instructions, needs_buildkit};
pub use drift::{Drift, drift, folder_drift};
pub use exclude::Exclusions;
pub use folder::{TaskFolder, TestsImage};
pub use replayable::{NotReplayable, Reason};
pub use search::find_tasks;

/// A health check as Docker states one, with its interval, timeout and start period in
/// milliseconds. `None` if it is turned off.
pub fn docker_health(test: &[String], times: [u64; 3], retries: u64) -> Option<Health> {
    let command = match test.split_first()? {
        (kind, words) if kind == "CMD" && !words.is_empty() => words.to_vec(),
        (kind, words) if kind == "CMD-SHELL" => vec!["sh".into(), "-c".into(), words.join(" ")],
        _ => return None,
    };
    let [interval, timeout_ms, start_period] = times;
    let within_ms = start_period.saturating_add(interval.saturating_mul(retries.max(1)));
    Some(Health { command, timeout_ms, within_ms })
}
