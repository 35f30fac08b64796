//! What the reference solution handed in, which intake keeps beside its files, withheld with them.

use std::collections::BTreeSet;

use benchproof_formats::layer::Layer;
use benchproof_formats::task::TaskFolder;
use benchproof_formats::{Bulk, Contents};
use benchproof_objects::{Files, Result};
use benchproof_rules::records::MAIN_SERVICE;
use benchproof_rules::task::PATCH_ARTIFACT;
use bytes::Bytes;

use crate::shadows;

const GIVEN_PATCH: &str = "solution.patch";
/// Kept where `solution/` has no patch of its own.
const ORACLES_PATCH: &str = ".oracle.patch";
/// Those of its changes that the tests may rely on, one to a line.
const ORACLES_TOOLS: &str = ".oracle.tools";
/// Larger layers are made again when they are needed.
const MAX_KEPT_BYTES: u64 = 256 << 20;

pub(crate) fn patch_in(solution: &Files) -> Option<&Bytes> {
    solution.file(GIVEN_PATCH).or(solution.file(ORACLES_PATCH))
}

/// `None` if the oracle has not been run for them.
pub(crate) fn tools_in(solution: &Files) -> Option<BTreeSet<&str>> {
    Some(str::from_utf8(solution.file(ORACLES_TOOLS)?).ok()?.lines().collect())
}

/// The solution as the task's folder has it.
pub(crate) fn as_given(solution: &Files) -> Files {
    solution.filter(|path, _| ![ORACLES_PATCH, ORACLES_TOOLS].contains(&path.as_str()))
}

/// The solution with what the oracle handed in. `None` if that is neither a layer nor a patch.
pub(crate) fn with_oracles(
    task: &TaskFolder,
    handed_in: &Contents<'static>,
) -> Result<Option<Contents<'static>>> {
    let mut files = as_given(task.solution_files());
    if let Some(layer) = Layer::read(&handed_in.bulk, MAIN_SERVICE)? {
        let changed = shadows::candidates(&layer, task.tests_files(), &task.files)?;
        let keys = BTreeSet::from_iter(changed.iter().map(|it| format!("{}\n", it.key)));
        files.add_file(ORACLES_TOOLS, String::from_iter(keys))?;
        let is_kept = handed_in.bulk.bytes()? <= MAX_KEPT_BYTES;
        return Ok(Some(Contents {
            files,
            bulk: if is_kept { handed_in.bulk.clone() } else { Bulk::default() },
        }));
    }
    let Some(patch) = handed_in.files.file(PATCH_ARTIFACT).filter(|patch| !patch.is_empty()) else {
        return Ok(None);
    };
    files.add_file(ORACLES_PATCH, patch.clone())?;
    Ok(Some(files.into()))
}
