//! A run has been paid for, so if it is too large for its hub it goes without its largest logs.

use benchproof_archive::hub::wire::MAX_UPLOAD_BYTES;
use benchproof_formats::scrub::PUBLIC_KEYS_FILE;
use benchproof_objects::{Files, FilesLimit};
use benchproof_rules::records::{RUN_FILE, TRAJECTORY_FILE};

/// Leaves room for the nodes, and for the files that are never left out.
const MARGIN_BYTES: u64 = 6 << 20;
pub(crate) const MAX_ARTIFACTS_BYTES: u64 = MAX_UPLOAD_BYTES - MARGIN_BYTES;
/// In the evidence: the names and sizes of the logs that were left out.
pub(crate) const LEFT_OUT_FILE: &str = "left-out.txt";

/// Logs, in the order in which they are given up: the largest first, and the trajectory last.
pub(crate) fn expendable(logs: &Files) -> Vec<(&str, u64)> {
    let sizes = logs.regular_files().map(|(path, bytes)| (path.as_str(), bytes.len() as u64));
    let mut sizes: Vec<_> =
        sizes.filter(|(path, _)| ![RUN_FILE, PUBLIC_KEYS_FILE].contains(path)).collect();
    sizes.sort_by_key(|(path, size)| (*path == TRAJECTORY_FILE, std::cmp::Reverse(*size)));
    sizes
}

/// How many of `logs` must go, by their sizes alone.
pub(crate) fn surplus(artifacts: &Files, logs: &[(&str, u64)], limit: FilesLimit) -> usize {
    let artifacts: u64 = artifacts.regular_files().map(|(_, bytes)| bytes.len() as u64).sum();
    let mut bytes = artifacts + logs.iter().map(|(_, size)| size).sum::<u64>() + MARGIN_BYTES;
    let is_surplus = |(_, size): &&(&str, u64)| {
        let is_over = bytes > limit.bytes;
        bytes -= size;
        is_over
    };
    logs.iter().take_while(is_surplus).count()
}
