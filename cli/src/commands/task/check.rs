use benchproof_archive::Archive;
use benchproof_formats::task::{Drift, TaskFolder, drift, folder_drift};
use benchproof_objects::{Objects, Source};
use benchproof_rules::records::{Image, PinnedImage};
use benchproof_rules::{Label, TaskVersion};
use benchproof_sandbox as sandbox;

use super::Folders;
use super::list::in_play;
use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::ui::count;

/// Check task folders against the store, and name each file that has drifted
///
/// Drift is a change to what the agent faces, its image included. Line ends, executable bits,
/// `[metadata]` and the solution play no part, and tests that differ only draw a warning.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    folders: Folders,
    /// Only against this benchmark's tasks
    #[arg(long, value_name = "NAME")]
    benchmark: Option<Label>,
}

#[derive(serde::Serialize)]
struct Checked {
    name: Label,
    ok: bool,
    /// Of the task that it was held against; `None` if the store has no such task.
    benchmark: Option<Label>,
    drift: Vec<Drift>,
    /// What the image's tag stands for here, if that is not the image that was pinned.
    moved_image: Option<String>,
}

pub(super) fn run(context: &Context, args: &Args) -> Result {
    let archive = context.archive()?;
    let known = in_play(archive.ledger(), args.benchmark.as_ref())?;
    let (tasks, ending) = args.folders.each(context, |_, task| {
        let statement = task.statement();
        let link = Objects::new().put_node(&statement)?;
        let likeness = |it: &TaskVersion| (it.task.statement == link, it.task.name == task.name);
        let best = known.iter().max_by_key(|version| likeness(version));
        let Some(version) = best.filter(|version| likeness(version) != (false, false)) else {
            return Ok(Checked {
                name: task.name.clone(),
                ok: false,
                benchmark: None,
                drift: Vec::new(),
                moved_image: None,
            });
        };
        let drift = drift(&archive.store().node(version.task.statement)?, &statement);
        warn_of_tests(context, &archive, version, &task)?;
        let benchmark = Some(version.task.benchmark.clone());
        let moved_image = moved_image(version, &task).unwrap_or_else(|error| {
            context.ui.warn(format!("{}: its image was not checked: {error}", task.name));
            None
        });
        let ok = drift.is_empty() && moved_image.is_none();
        Ok(Checked { name: task.name.clone(), ok, benchmark, drift, moved_image })
    })?;
    context.ui.result(&tasks, || tasks.iter().map(describe).collect::<String>())?;
    ending?;
    match tasks.iter().filter(|task| !task.ok).count() {
        0 => Ok(()),
        drifted => Err(Failure::check(format!("drift in {}", count(drifted, "task")))),
    }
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

fn warn_of_tests(
    context: &Context,
    archive: &Archive,
    version: &TaskVersion,
    task: &TaskFolder,
) -> Result {
    if !task.tests_files().is_empty() && !archive.ledger().is_hidden(version.tests_files) {
        let stored = archive.files(version.tests_files)?;
        for change in folder_drift("tests", &stored, task.tests_files()) {
            context.ui.warn(format!("{}: {change}; grades use the store's tests", task.name));
        }
    }
    Ok(())
}

fn describe(Checked { name, ok, benchmark, drift, moved_image }: &Checked) -> String {
    let changes = drift.iter().map(Drift::to_string).chain(moved_image.clone());
    match benchmark {
        None => format!("{name}: the store has no such task\n"),
        Some(benchmark) if *ok => format!("{name}: as in {benchmark}\n"),
        Some(_) => changes.map(|change| format!("{name}: {change}\n")).collect(),
    }
}
