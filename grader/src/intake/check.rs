//! Holds task folders against the tasks in play.

use std::path::PathBuf;

use benchproof_analysis::tasks_in_play;
use benchproof_archive::Archive;
use benchproof_formats::task::{Drift, TaskFolder, drift, folder_drift};
use benchproof_objects::{Objects, Source};
use benchproof_rules::records::{Image, PinnedImage};
use benchproof_rules::{Label, TaskVersion};
use benchproof_sandbox as sandbox;
use serde::Serialize;

use super::error::Result;
use super::event::{Event, Tell, Warning};
use super::folders::{Batch, each_task};

#[derive(Serialize)]
pub struct Checked {
    pub name: Label,
    pub ok: bool,
    /// Of the task that it was held against; `None` if the store has no such task.
    pub benchmark: Option<Label>,
    pub drift: Vec<Drift>,
    /// What the image's tag stands for here, if that is not the image that was pinned.
    pub moved_image: Option<String>,
}

/// Each folder is held against the task with its statement, or else the one with its name.
pub fn check_tasks(
    archive: &Archive,
    benchmark: Option<&Label>,
    paths: &[PathBuf],
    tell: Tell<'_>,
) -> Result<Batch<Checked>> {
    let known = tasks_in_play(archive.ledger(), benchmark)?;
    each_task(paths, tell, |_, folder, tell| check(archive, &known, folder, tell))
}

fn check(
    archive: &Archive,
    known: &[&TaskVersion],
    folder: &TaskFolder,
    tell: Tell<'_>,
) -> Result<Checked> {
    let (name, statement) = (folder.name.clone(), folder.statement());
    let link = Objects::new().put_node(&statement)?;
    let likeness = |it: &TaskVersion| (it.task.statement == link, it.task.name == name);
    let best = known.iter().max_by_key(|version| likeness(version));
    let Some(version) = best.filter(|version| likeness(version) != (false, false)) else {
        return Ok(Checked { name, ok: false, benchmark: None, drift: vec![], moved_image: None });
    };
    let drift = drift(&archive.store().node(version.task.statement)?, &statement);
    if !folder.tests_files().is_empty() && !archive.ledger().is_hidden(version.tests_files) {
        let stored = archive.files(version.tests_files)?;
        for change in folder_drift("tests", &stored, folder.tests_files()) {
            tell(Event::Warning(Warning::TestsDiffer { task: &name, change }));
        }
    }
    let moved_image = moved_image(version, folder).unwrap_or_else(|error| {
        tell(Event::Warning(Warning::ImageNotChecked { task: &name, error }));
        None
    });
    let ok = drift.is_empty() && moved_image.is_none();
    Ok(Checked { name, ok, benchmark: Some(version.task.benchmark.clone()), drift, moved_image })
}

/// Asks Docker, and pulls nothing.
fn moved_image(version: &TaskVersion, task: &TaskFolder) -> sandbox::Result<Option<String>> {
    let pinned = version.image.as_ref().and_then(Image::pinned);
    let Some(pinned) = pinned.filter(|pinned| task.agent().image.as_ref() == Some(&pinned.name))
    else {
        return Ok(None);
    };
    let found = sandbox::connect(sandbox::Kind::Docker)?.find(&pinned.name)?;
    let moved = found.as_ref().map(PinnedImage::from).filter(|it| !it.has_same_content(pinned));
    Ok(moved.map(|found| {
        format!("the image {} has moved from {} to {}", pinned.name, pinned.config, found.config)
    }))
}
