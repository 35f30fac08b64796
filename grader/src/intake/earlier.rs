//! What the log already has of a task, so that adding it again changes no more than it must.

use benchproof_archive::Archive;
use benchproof_objects::{Files, Held, Objects, Source};
use benchproof_rules::records::{Body, Quarantine, Task, Tests};
use benchproof_rules::{Label, TaskVersion};

use super::error::Result;

/// Every version of the tasks with this name: those of `benchmark` first, then the latest first.
pub(super) fn versions<'a>(
    archive: &'a Archive,
    benchmark: &Label,
    name: &Label,
) -> Vec<&'a TaskVersion> {
    let mut all =
        Vec::from_iter(archive.ledger().task_versions().filter(|it| it.task.name == *name));
    all.sort_by_key(|it| std::cmp::Reverse((it.task.benchmark == *benchmark, it.index)));
    all
}

/// The first of these commitments whose content is as `wanted`, with that content.
pub(super) fn commitment(
    archive: &Archive,
    known: impl IntoIterator<Item = Held>,
    wanted: impl Fn(&Files) -> bool,
) -> Result<Option<(Held, Files)>> {
    for held in known.into_iter().filter(|held| held.is_withheld()) {
        if let Some(files) = archive.files_unless_lost(held)?.filter(&wanted)
            && !archive.is_lost_upstream(held)?
        {
            return Ok(Some((held, files)));
        }
    }
    Ok(None)
}

/// A quarantine ends when the task's tests get another id. So it must be said again if they are
/// only withheld anew, or if the old ones are lost and nothing shows that they were mended.
pub(super) fn quarantine_to_renew(
    archive: &Archive,
    known: &TaskVersion,
    (new, nodes): (&Task, &Objects),
    tests_files: &Files,
) -> Result<Option<Quarantine>> {
    let (ledger, old) = (archive.ledger(), &known.task);
    let entry = ledger.quarantine_entry(known.slot).filter(|_| ledger.is_quarantined(known));
    let Some(entry) = entry.filter(|_| old.tests != new.tests && old.replay == new.replay) else {
        return Ok(None);
    };
    let settings = Tests { files: known.tests_files, ..nodes.node(new.tests)? };
    let is_mended = settings != archive.store().node(old.tests)?
        || archive.files_unless_lost(known.tests_files)?.is_some_and(|old| old != *tests_files);
    Ok(match archive.entry(entry)?.record.body {
        Body::Quarantine(quarantine) if !is_mended => Some(*quarantine),
        _ => None,
    })
}
