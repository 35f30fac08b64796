//! Whether a patch repeats the reference solution, or the work of another volunteer.

use std::collections::HashMap;
use std::sync::Arc;

use benchproof_archive::{Archive, ArchiveError};
use benchproof_objects::{Files, Held};
use benchproof_rules::records::FlagCode;
use benchproof_rules::task::{INSTRUCTION_FILE, PATCH_ARTIFACT};
use benchproof_rules::{LoggedSubmission, SubmittedRun};
use bytes::Bytes;

use super::Doubts;
use super::patch::{Lines, Patch, lines_of};
use crate::reference;

/// How many of a task's earlier submissions by other volunteers a patch is compared with.
const COMPARED: usize = 500;
/// Honest runs agree on fewer lines than this by chance.
const FEWEST_OF_REFERENCE: usize = 6;
/// More, since there are many to agree with, and some come from the same model.
const FEWEST_OF_ANOTHERS: usize = 10;
/// About 100 MB.
const LINES_KEPT: usize = 1 << 20;

/// The patches that others are compared with, each read once.
#[derive(Default)]
pub(super) struct Originals {
    /// `None` for a tree that holds no patch.
    patches: HashMap<Held, Option<Arc<Patch>>>,
    lines: usize,
}

pub(super) struct Compared {
    pub(super) doubts: Doubts,
    pub(super) reference: Option<Arc<Patch>>,
    pub(super) lacks_solution: bool,
}

impl Originals {
    pub(super) fn compare(
        &mut self,
        archive: &Archive,
        run: &SubmittedRun<'_>,
        patch: &Patch,
    ) -> Result<Compared, ArchiveError> {
        let (ledger, submission, task) = (archive.ledger(), run.submission, &run.task.task);
        let dictated = dictated_lines(archive, run)?;
        let mut doubts = Doubts::new();

        let solution = task.solution.map(|it| self.load(archive, it, reference::patch_in));
        let solution = solution.transpose()?;
        let lacks_solution = matches!(solution, Some(Err(Lost)));
        let reference = solution.and_then(|loaded| loaded.ok()?);
        if reference.as_ref().is_some_and(|it| patch.repeats(it, &dictated, FEWEST_OF_REFERENCE)) {
            // With a measure of how closely, the solution could be worked out line by line.
            let seen = "the patch repeats the reference solution".to_owned();
            doubts.insert(FlagCode::MatchesReference, seen);
        }

        // Keys are free, so a stranger's patch must not be able to cast doubt on anyone's.
        let is_earlier_on_task = |other: &&LoggedSubmission| {
            other.index < submission.index && other.slots().any(|slot| slot == run.task.slot)
        };
        let others = ledger.submissions().iter().rev().filter(is_earlier_on_task);
        let others =
            others.filter(|it| it.volunteer != submission.volunteer && ledger.is_vouched(it));
        // If its volunteer was the first to send these lines, the other is the copy.
        let own = ledger.submissions_of(submission.volunteer).rev().filter(is_earlier_on_task);
        let mut earlier = Vec::from_iter(others.take(COMPARED).chain(own.take(COMPARED)));
        earlier.sort_by_key(|it| it.index);
        for other in earlier {
            let loaded = self.load(archive, other.artifacts, |it| it.file(PATCH_ARTIFACT))?;
            let Ok(Some(original)) = loaded else { continue };
            if patch.repeats(&original, &dictated, FEWEST_OF_ANOTHERS) {
                if other.volunteer != submission.volunteer {
                    let seen = format!("the patch repeats that of submission {}", other.id);
                    doubts.insert(FlagCode::MatchesOtherVolunteer, seen);
                }
                break;
            }
        }
        Ok(Compared { doubts, reference, lacks_solution })
    }

    fn load(
        &mut self,
        archive: &Archive,
        tree: Held,
        patch_in: fn(&Files) -> Option<&Bytes>,
    ) -> Result<Result<Option<Arc<Patch>>, Lost>, ArchiveError> {
        if let Some(known) = self.patches.get(&tree) {
            return Ok(Ok(known.clone()));
        }
        let Some(files) = archive.files_unless_lost(tree)? else { return Ok(Err(Lost)) };
        let patch = patch_in(&files).map(|bytes| Arc::new(Patch::read(bytes)));
        if self.lines > LINES_KEPT {
            *self = Self::default();
        }
        self.lines += patch.as_ref().map_or(1, |patch| patch.size());
        self.patches.insert(tree, patch.clone());
        Ok(Ok(patch))
    }
}

/// Never kept, since the tree may be put back.
struct Lost;

/// What the instruction spells out is in every right answer.
fn dictated_lines(archive: &Archive, run: &SubmittedRun<'_>) -> Result<Lines, ArchiveError> {
    let files = archive.files_unless_lost(run.task.task.files.into())?.unwrap_or_default();
    Ok(files.file(INSTRUCTION_FILE).map(|text| lines_of(text)).unwrap_or_default())
}
