//! Works through task folders, and goes on after one that fails.

use std::path::{Path, PathBuf};

use benchproof_formats::task::{TaskFolder, find_tasks};

use super::error::{IntakeError, Result};
use super::event::{Event, Tell};

pub struct Batch<T> {
    /// What the good tasks gave.
    pub done: Vec<T>,
    /// How many others there were. Each was told as an [`Event::Failed`].
    pub failed: usize,
}

/// `paths` are task folders, or folders of them. If they hold only one task, its error is returned.
pub(super) fn each_task<T>(
    paths: &[PathBuf],
    tell: Tell<'_>,
    mut work: impl FnMut(&Path, &TaskFolder, Tell<'_>) -> Result<T>,
) -> Result<Batch<T>> {
    let mut folders = Vec::new();
    for path in paths {
        folders.extend(find_tasks(path)?);
    }
    let (mut batch, total) = (Batch { done: Vec::new(), failed: 0 }, folders.len());
    for (done, folder) in folders.iter().enumerate() {
        tell(Event::Began { folder, done, total });
        let task = TaskFolder::read(folder).map_err(IntakeError::Task);
        match task.and_then(|task| work(folder, &task, tell).map_err(|error| error.at(folder))) {
            Ok(result) => batch.done.push(result),
            Err(error) if total == 1 => return Err(error),
            Err(error) => {
                batch.failed += 1;
                tell(Event::Failed(error));
            }
        }
    }
    Ok(batch)
}
