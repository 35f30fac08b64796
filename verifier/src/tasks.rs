//! Admission reads only nodes, so it takes a task's statement on the operator's word. An audit
//! has the files, and works it out again.

use std::collections::BTreeSet;

use benchproof_objects::{Error, Objects, Source};
use benchproof_rules::records::TaskId;
use benchproof_rules::task::ParsedTask;
use rayon::prelude::*;

use crate::report::Cause;
use crate::{Failure, Report, Result};

enum Found {
    Same,
    Differs { task: String },
    FilesAbsent,
}

/// `tasks` are positions and record ids. Their closure is complete but for excused blobs.
pub(crate) fn check_statements(
    objects: &impl Source,
    tasks: &[(u64, TaskId)],
    report: &mut Report,
) -> Result<()> {
    let pinned = |(_, id): &(u64, TaskId)| {
        Some(objects.node(objects.node(id.link()).ok()?.body.image?).ok()?.pinned()?.config.clone())
    };
    report.unseen.images += BTreeSet::from_iter(tasks.iter().filter_map(pinned)).len() as u64;
    let results: Vec<_> = tasks.par_iter().map(|(_, id)| check(objects, *id)).collect();
    for (&(index, _), result) in tasks.iter().zip(results) {
        match result {
            Ok(Found::Same) => report.checked.tasks += 1,
            Ok(Found::Differs { task }) => report.failures.push(Failure::Statement { index, task }),
            Ok(Found::FilesAbsent) => report.unseen.tasks += 1,
            Err(cause) => report.note_entry(index, cause)?,
        }
    }
    Ok(())
}

fn check(objects: &impl Source, id: TaskId) -> Result<Found, Cause> {
    let task = objects.node(id.link())?.body;
    let files = match objects.files(task.files) {
        Err(Error::Missing { .. }) => return Ok(Found::FilesAbsent),
        files => files?,
    };
    let statement = ParsedTask::new(&task.name, files)?.statement();
    let same = Objects::new().put_node(&statement)? == task.statement;
    Ok(if same { Found::Same } else { Found::Differs { task: task.name.to_string() } })
}
