//! Finding the tasks of a dataset.

use std::path::{Path, PathBuf};

use benchproof_rules::task::{CONFIG_FILE, INSTRUCTION_FILE, Problem, TaskError};
use walkdir::WalkDir;

const DEEPEST: usize = 5;

/// The task at `path`. For a dataset: the tasks directly in it, or else in its `tasks/`, or else
/// all that lie deeper.
pub fn find_tasks(path: &Path) -> Result<Vec<PathBuf>, TaskError> {
    let is_task = |folder: &Path| {
        [CONFIG_FILE, INSTRUCTION_FILE].iter().any(|file| folder.join(file).exists())
    };
    if is_task(path) {
        return Ok(vec![path.to_owned()]);
    }
    let tasks = path.join("tasks");
    for (top, depth) in [(path, 1), (&tasks, 1), (path, DEEPEST)] {
        if top != path && !top.is_dir() {
            continue;
        }
        let listing = WalkDir::new(top).min_depth(1).max_depth(depth).sort_by_file_name();
        let (mut entries, mut found) = (listing.into_iter(), Vec::new());
        while let Some(entry) = entries.next() {
            let entry =
                entry.map_err(|error| TaskError::at(path, Problem::Listing(error.into())))?;
            let is_hidden = depth > 1 && entry.file_name().as_encoded_bytes().starts_with(b".");
            let is_found = !is_hidden && is_task(entry.path());
            if entry.file_type().is_dir() && (is_found || is_hidden) {
                entries.skip_current_dir();
            }
            found.extend(is_found.then(|| entry.into_path()));
        }
        if !found.is_empty() {
            return Ok(found);
        }
    }
    Err(TaskError::at(path, Problem::NoTasks))
}
