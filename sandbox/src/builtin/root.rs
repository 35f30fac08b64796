//! A built-in session's own files, as the host has them.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{io, thread};

use benchproof_objects::Files;
use benchproof_store::FilesIo;

use super::isolated::Isolated;
use super::users::Users;
use crate::transfer::below_root;
use crate::{Error, Result};

const FOLDERS: &str = "app home logs/agent logs/artifacts logs/verifier opt root run \
    tests tmp var/tmp workspace";
/// Within its owner's folder.
pub(super) const SESSION: &str = "session";
const ACTION: &str = "make the sandbox's files";
const MAX_REMOVERS: usize = 32;

/// The host writes to it only before any of the task's code has run.
pub(super) struct Folder {
    owner: PathBuf,
}

impl Folder {
    /// Its `root` is the writable root.
    pub(super) fn on_host(owner: &Path, environment: &Files, workdir: &str) -> Result<Self> {
        let folder = Self { owner: owner.to_owned() };
        let (root, workdir) = (folder.path().join("root"), below_root(workdir)?);
        let make = || -> io::Result<()> {
            for name in FOLDERS.split_whitespace().chain(workdir.iter().map(|it| it.as_str())) {
                fs::create_dir_all(root.join(name))?;
            }
            fs::set_permissions(root.join("tmp"), Permissions::from_mode(0o1777))
        };
        make().map_err(Error::during(ACTION))?;
        environment.write_folder(&root.join("environment")).map_err(Error::during(ACTION))?;
        Ok(folder)
    }

    /// Its `upper` takes all that changes. Each layer has a link named by its position, since the
    /// kernel takes only a page of options.
    pub(super) fn over(owner: &Path, layers: &[&Path]) -> Result<Self> {
        let folder = Self { owner: owner.to_owned() };
        let path = folder.path();
        let make = || -> io::Result<()> {
            // These hide the image's own, which could be links that lead a mount elsewhere.
            for name in ["upper/dev", "upper/proc", "upper/sys", "upper/.benchproof", "work"] {
                fs::create_dir_all(path.join(name))?;
            }
            fs::set_permissions(path.join("upper"), Permissions::from_mode(0o755))?;
            let link = |(at, layer): (usize, &&Path)| {
                symlink(std::path::absolute(layer)?, path.join(at.to_string()))
            };
            layers.iter().enumerate().try_for_each(link)
        };
        make().map_err(Error::during(ACTION)).map(|()| folder)
    }

    pub(super) fn path(&self) -> PathBuf {
        self.owner.join(SESSION)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        remove(&self.path());
    }
}

pub(super) fn is_ours(folder: &Path) -> bool {
    let me = rustix::process::geteuid().as_raw();
    fs::symlink_metadata(folder).is_ok_and(|found| found.is_dir() && found.uid() == me)
}

pub(super) fn remove(folder: &Path) {
    // Removing a folder can wait on the disk, so several go at once.
    let tops = ["root", "upper"].into_iter().flat_map(|it| fs::read_dir(folder.join(it)));
    let is_a_sessions = folder.ends_with(SESSION);
    thread::scope(|scope| {
        for entry in tops.flatten().flatten().take(MAX_REMOVERS).filter(|_| is_a_sessions) {
            let _ = thread::Builder::new()
                .spawn_scoped(scope, move || fs::remove_dir_all(entry.path()));
        }
    });
    if fs::remove_dir_all(folder).is_err() && folder.exists() {
        // It has other users' files, folders that we may not write to, or very deep ones.
        let path = format!("PATH={}", super::PATH);
        let remover = Isolated::start(
            Users::all(),
            folder,
            &["as", "0", &path, "--", "find", ".", "-delete"],
        );
        let _ = remover.map(Isolated::finish);
        let _ = fs::remove_dir(folder);
    }
}
