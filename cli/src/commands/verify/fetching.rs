//! An audit is offline, so a remote copy is first fetched as it is.

use std::fs;
use std::path::{Path, PathBuf};

use benchproof_archive::mirror::{Location, download_copy};
use benchproof_objects::Id;
use benchproof_signer::Trust;
use tempfile::TempDir;

use crate::context::Context;
use crate::failure::{About, Result};

pub(super) enum Local {
    Given(PathBuf),
    /// Fetched afresh, so that damage to files that were sound last time is found.
    Temporary(TempDir),
    /// Kept between incremental audits.
    Kept(PathBuf),
}

impl Local {
    pub(super) fn of(
        context: &Context,
        target: &Location,
        trusted: &[Trust],
        keep: bool,
    ) -> Result<Self> {
        if let Location::Folder(path) = target {
            return Ok(Self::Given(path.clone()));
        }
        // Not the system's temporary folder, which may be in memory.
        let copies = context.home()?.join("copies");
        fs::create_dir_all(&copies).about(copies.display())?;
        let local = if keep {
            Self::Kept(copies.join(Id::of(target.to_string().as_bytes()).to_string()))
        } else {
            Self::Temporary(TempDir::new_in(&copies).about(copies.display())?)
        };
        let progress = context.ui.transfer("Fetching");
        target
            .open()
            .and_then(|it| download_copy(&it, trusted, local.path(), &progress))
            .about(target)?;
        Ok(local)
    }

    pub(super) fn path(&self) -> &Path {
        match self {
            Self::Given(path) | Self::Kept(path) => path,
            Self::Temporary(folder) => folder.path(),
        }
    }

    /// After a failed audit: the mirror may be mended, and what was fetched would hide that.
    pub(super) fn discard(self) -> Result {
        match self {
            Self::Kept(path) => fs::remove_dir_all(&path).about(path.display()),
            _ => Ok(()),
        }
    }
}
