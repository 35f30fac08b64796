//! [`Files`] to and from a folder on disk.

use std::fs::{self, Metadata, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use benchproof_objects::{Budget, Entry, Error, Files, FilesLimit, RelativePath, Result};
use walkdir::WalkDir;

/// An entry on disk, before a file's bytes are read.
pub(crate) enum Found {
    File { on_disk: PathBuf, size: u64, executable: bool },
    Symlink { target: String },
    Folder,
}

/// Each folder comes before its content. Symlinks are not followed.
pub(crate) fn walk(root: &Path) -> Result<impl Iterator<Item = Result<(RelativePath, Found)>>> {
    // Walking a plain file would give an empty result, not an error.
    fs::read_dir(root).map_err(Error::io("read the folder", root))?;
    Ok(WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter().map(move |entry| {
        let on_disk = entry.map_err(|error| Error::io("walk", root)(error.into()))?.into_path();
        let path = relative_path(root, &on_disk)?;
        let metadata = fs::symlink_metadata(&on_disk).map_err(Error::io("inspect", &on_disk))?;
        let found = if metadata.is_dir() {
            Found::Folder
        } else if metadata.is_symlink() {
            let target = fs::read_link(&on_disk).map_err(Error::io("read", &on_disk))?;
            Found::Symlink { target: utf8(&target)?.to_owned() }
        } else if metadata.is_file() {
            Found::File { on_disk, size: metadata.len(), executable: is_executable(&metadata) }
        } else {
            return Err(refused(&on_disk, "it is not a file, folder or symlink"));
        };
        Ok((path, found))
    }))
}

/// Ways for [`Files`] to come from a folder or an archive, and to go to a folder.
pub trait FilesIo: Sized {
    /// Reads a folder without following the symlinks in it.
    fn read_folder(root: &Path, limit: FilesLimit) -> Result<Self>;

    /// Writes into `root`, which is made if need be. Nothing is ever overwritten, so two names
    /// that a file system folds into one are refused.
    fn write_folder(&self, root: &Path) -> Result<()>;

    /// Reads an untrusted archive. A hard link becomes a copy. Pipes and devices have no content,
    /// and are left out.
    fn from_tar(reader: impl io::Read, limit: FilesLimit) -> Result<Self>;
}

impl FilesIo for Files {
    fn from_tar(reader: impl io::Read, limit: FilesLimit) -> Result<Self> {
        crate::tarball::read(reader, limit)
    }

    fn read_folder(root: &Path, limit: FilesLimit) -> Result<Self> {
        let (mut files, mut budget) = (Self::new(), Budget::new(limit));
        for found in walk(root)? {
            let (path, found) = found?;
            budget.spend(&path, if let Found::File { size, .. } = found { size } else { 0 })?;
            let entry = match found {
                Found::Folder => Entry::Folder,
                Found::Symlink { target } => Entry::Symlink { target },
                Found::File { on_disk, executable, .. } => {
                    let bytes = fs::read(&on_disk).map_err(Error::io("read", &on_disk))?;
                    Entry::File { bytes: bytes.into(), executable }
                }
            };
            files.insert(path, entry)?;
        }
        Ok(files)
    }

    fn write_folder(&self, root: &Path) -> Result<()> {
        fs::create_dir_all(root).map_err(Error::io("create", root))?;
        for (path, entry) in self.iter() {
            let on_disk = destination(root, path)?;
            let written = match entry {
                Entry::Folder => fs::create_dir(&on_disk),
                Entry::Symlink { target } => symlink(target, &on_disk),
                Entry::File { bytes, executable } => {
                    create_file(&on_disk, *executable).and_then(|mut file| file.write_all(bytes))
                }
            };
            written.map_err(creation_error(&on_disk))?;
        }
        Ok(())
    }
}

pub(crate) fn destination(root: &Path, path: &RelativePath) -> Result<PathBuf> {
    let on_disk = root.join(path.as_str());
    if cfg!(windows) && path.as_str().contains(['\\', ':']) {
        return Err(refused(&on_disk, "Windows reads `\\` and `:` as separators"));
    }
    Ok(on_disk)
}

pub(crate) fn creation_error(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| match error.kind() {
        io::ErrorKind::AlreadyExists => {
            refused(path, "it exists already, perhaps under a name that differs only in case")
        }
        _ => Error::io("create", path)(error),
    }
}

pub(crate) fn refused(path: &Path, reason: &'static str) -> Error {
    Error::BadPath { path: path.display().to_string(), reason }
}

pub(crate) fn utf8(path: &Path) -> Result<&str> {
    path.to_str().ok_or_else(|| refused(path, "it is not UTF-8"))
}

fn relative_path(root: &Path, path: &Path) -> Result<RelativePath> {
    let below = utf8(path.strip_prefix(root).unwrap_or(path))?;
    below.replace(std::path::MAIN_SEPARATOR, "/").try_into()
}

pub(crate) use platform::{create_file, is_executable, symlink};

#[cfg(unix)]
mod platform {
    use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};

    use super::{Metadata, OpenOptions, Path, fs, io};

    pub(crate) fn is_executable(metadata: &Metadata) -> bool {
        metadata.permissions().mode() & 0o100 != 0
    }

    pub(crate) fn create_file(path: &Path, executable: bool) -> io::Result<fs::File> {
        let mode = if executable { 0o777 } else { 0o666 };
        OpenOptions::new().write(true).create_new(true).mode(mode).open(path)
    }

    pub(crate) fn symlink(target: &str, path: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(target, path)
    }
}

#[cfg(windows)]
mod platform {
    use super::{Metadata, OpenOptions, Path, fs, io};

    pub(crate) fn is_executable(_: &Metadata) -> bool {
        false
    }

    pub(crate) fn create_file(path: &Path, _executable: bool) -> io::Result<fs::File> {
        OpenOptions::new().write(true).create_new(true).open(path)
    }

    pub(crate) fn symlink(target: &str, path: &Path) -> io::Result<()> {
        std::os::windows::fs::symlink_file(target, path)
    }
}
