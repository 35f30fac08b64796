//! Writes that survive a power cut once they have returned, and are whole or absent before.
//!
//! The hole that remains: a disk that acknowledges a flush which it has not done.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use benchproof_objects::{Error, Result};
use tempfile::NamedTempFile;

/// A killed writer leaves a file whose name starts with this. It is safe to delete.
pub const TEMPORARY_PREFIX: &str = ".tmp";

/// Creates or replaces `path`, whose folder must exist.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with(path, |file| file.write_all(bytes).map_err(Error::io("write", path)))
}

/// Like [`write`], with the content that `fill` writes.
pub(crate) fn write_with(path: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let folder = folder_of(path);
    let mut file = stage(folder)?;
    fill(file.as_file_mut())?;
    commit(file, path)?;
    sync_folder(folder)
}

/// A temporary file in the destination's own folder, as a rename cannot cross file systems.
/// Write to its `File`: the wrapper's own errors lose the system's error code.
pub fn stage(folder: &Path) -> Result<NamedTempFile> {
    // The default would be a private file, which a web server could not publish.
    let create = |path: &Path| File::options().read(true).write(true).create_new(true).open(path);
    let staged = tempfile::Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder, create);
    staged.map_err(Error::io("create a file in", folder))
}

/// Gives a staged file its name. The name itself is durable only after [`sync_folder`].
pub fn commit(file: NamedTempFile, path: &Path) -> Result<()> {
    // Without this, the new name could reach the disk before the bytes do.
    file.as_file().sync_all().map_err(Error::io("sync", path))?;
    file.persist(path).map_err(|failure| Error::io("create", path)(failure.error))?;
    Ok(())
}

/// Makes the names in `folder` durable. Windows cannot open a folder, and journals names itself.
pub fn sync_folder(folder: &Path) -> Result<()> {
    if cfg!(unix) {
        File::open(folder).and_then(|open| open.sync_all()).map_err(Error::io("sync", folder))?;
    }
    Ok(())
}

/// Creates `folder` and its missing parents.
pub fn create_folder(folder: &Path) -> Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    let parent = folder_of(folder);
    if parent != folder {
        create_folder(parent)?;
    }
    match fs::create_dir(folder) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists || !folder.is_dir() => {
            Err(Error::io("create", folder)(error))
        }
        _ => sync_folder(parent),
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
