//! A task's reference solution as a patch.
//!
//! Where `solution/` has none, intake keeps the oracle's own beside its files, withheld with them.

use benchproof_objects::{Files, Result};
use benchproof_rules::task::PATCH_ARTIFACT;
use bytes::Bytes;

const GIVEN_PATCH: &str = "solution.patch";
const ORACLES_PATCH: &str = ".oracle.patch";

pub(crate) fn patch_in(solution: &Files) -> Option<&Bytes> {
    solution.file(GIVEN_PATCH).or(solution.file(ORACLES_PATCH))
}

/// The solution as the task's folder has it.
pub(crate) fn as_given(solution: &Files) -> Files {
    solution.filter(|path, _| path.as_str() != ORACLES_PATCH)
}

/// `None` if the oracle's artifacts hold no patch.
pub(crate) fn with_oracles_patch(solution: &Files, artifacts: &Files) -> Result<Option<Files>> {
    let Some(patch) = artifacts.file(PATCH_ARTIFACT).filter(|patch| !patch.is_empty()) else {
        return Ok(None);
    };
    let mut solution = as_given(solution);
    solution.add_file(ORACLES_PATCH, patch.clone())?;
    Ok(Some(solution))
}
