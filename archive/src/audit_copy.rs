//! An audit is offline, so a remote copy is first fetched as it is.

use std::path::{Path, PathBuf};
use std::{fs, io};

use benchproof_objects::Id;
use benchproof_signer::Trust;
use tempfile::TempDir;

use crate::mirror::{self, Location, Progress, download_copy};

#[derive(Debug, thiserror::Error)]
pub enum AuditCopyError {
    #[error("{}", path.display())]
    Folder { path: PathBuf, source: io::Error },
    #[error("{target}")]
    Fetch { target: String, source: Box<mirror::Error> },
}

impl AuditCopyError {
    fn folder(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Folder { path: path.to_owned(), source }
    }
}

/// Where the target of an audit lies on this machine.
pub enum AuditCopy {
    Given(PathBuf),
    /// Fetched afresh, so that damage to files that were sound last time is found.
    Temporary(TempDir),
    /// Kept between incremental audits.
    Kept(PathBuf),
}

impl AuditCopy {
    /// Fetches a remote target to a folder in `copies`, since the system's temporary folder may
    /// be in memory.
    pub fn fetch(
        target: &Location,
        trusted: &[Trust],
        copies: &Path,
        keep: bool,
        progress: Progress<'_>,
    ) -> Result<Self, AuditCopyError> {
        if let Location::Folder(path) = target {
            return Ok(Self::Given(path.clone()));
        }
        fs::create_dir_all(copies).map_err(AuditCopyError::folder(copies))?;
        let name = target.to_string();
        let copy = if keep {
            Self::Kept(copies.join(Id::of(name.as_bytes()).to_string()))
        } else {
            Self::Temporary(TempDir::new_in(copies).map_err(AuditCopyError::folder(copies))?)
        };
        let fetched =
            target.open().and_then(|it| download_copy(&it, trusted, copy.path(), progress));
        fetched.map_err(|error| AuditCopyError::Fetch { target: name, source: error.into() })?;
        Ok(copy)
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Given(path) | Self::Kept(path) => path,
            Self::Temporary(folder) => folder.path(),
        }
    }

    /// For after a failed audit. The mirror may be mended, and a kept copy would hide that.
    pub fn discard(self) -> Result<(), AuditCopyError> {
        match self {
            Self::Kept(path) => fs::remove_dir_all(&path).map_err(AuditCopyError::folder(&path)),
            _ => Ok(()),
        }
    }
}
