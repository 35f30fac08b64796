//! Saves the images that tasks are graded in, for a machine that must replay offline.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use benchproof_archive::Archive;
use benchproof_objects::Source;
use benchproof_rules::Label;
use benchproof_rules::records::Replay;
use benchproof_sandbox::{Image, Kind, Stack, open};
use benchproof_store::durable;

#[derive(Debug, thiserror::Error)]
pub enum SaveImagesError {
    #[error("there is no task {0}")]
    UnknownTask(Label),
    #[error("no such task is graded in a Docker image")]
    NoImages,
    #[error("{}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error(transparent)]
    Store(#[from] benchproof_objects::Error),
    #[error(transparent)]
    Sandbox(#[from] benchproof_sandbox::Error),
}

/// Writes the images of the named tasks, or of all, as one file that `docker load` reads.
pub fn save_images(
    archive: &Archive,
    benchmark: Option<&Label>,
    tasks: &[Label],
    output: &Path,
) -> Result<Vec<Image>, SaveImagesError> {
    let images = images_of(archive, benchmark, tasks)?;
    let folder = output.parent().filter(|folder| !folder.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    let staged = durable::stage(folder)?;
    let mut writer = BufWriter::new(staged.as_file());
    open(Kind::Docker)?.save(&images, &mut writer)?;
    writer.flush().map_err(|source| SaveImagesError::Write { path: output.to_owned(), source })?;
    drop(writer);
    durable::commit(staged, output)?;
    durable::sync_folder(folder)?;
    Ok(images)
}

/// Earlier versions of a task count too, as their grades are still in the log.
fn images_of(
    archive: &Archive,
    benchmark: Option<&Label>,
    names: &[Label],
) -> Result<Vec<Image>, SaveImagesError> {
    let tasks: Vec<_> = (archive.ledger().task_versions().map(|version| &version.task))
        .filter(|task| benchmark.is_none_or(|benchmark| task.benchmark == *benchmark))
        .filter(|task| names.is_empty() || names.contains(&task.name))
        .collect();
    if let Some(name) = names.iter().find(|name| tasks.iter().all(|task| task.name != **name)) {
        return Err(SaveImagesError::UnknownTask(name.clone()));
    }
    let mut images = Vec::new();
    for task in tasks {
        let Replay::Possible { image } = task.replay else { continue };
        let pinned = archive.store().node(image)?.pinned().map(Image::from);
        let stack = task.services.map(|it| Stack::from_record(it, archive.store())).transpose()?;
        for image in pinned.iter().chain(stack.iter().flat_map(Stack::images)) {
            images.extend((!images.contains(image)).then(|| image.clone()));
        }
    }
    if images.is_empty() { Err(SaveImagesError::NoImages) } else { Ok(images) }
}
