//! Tells whether the process that started a session is still alive. It holds a lock on a file,
//! which the system releases however it dies, and which a reused process id cannot imitate.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tempfile::TempDir;

use crate::{Error, Kind, Result};

const LOCK: &str = "owner.lock";

/// A private folder that is marked as in use.
pub(crate) struct Owner {
    folder: TempDir,
    _lock: File,
}

pub(crate) fn prefix(kind: Kind) -> String {
    format!("benchproof-{kind}-")
}

impl Owner {
    pub(crate) fn new(kind: Kind) -> Result<Self> {
        let make = || -> io::Result<Self> {
            let folder = TempDir::with_prefix(prefix(kind))?;
            #[cfg(unix)]
            fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
            // Locked before it has its name, so that it is never seen free.
            let draft = folder.path().join("draft");
            let lock = File::create_new(&draft)?;
            lock.lock()?;
            fs::rename(draft, folder.path().join(LOCK))?;
            Ok(Self { folder, _lock: lock })
        };
        make().map_err(Error::during(format!("write in {}", std::env::temp_dir().display())))
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Leaves the mark behind, so that a later cleanup takes the session for a dead process's.
    pub(crate) fn abandon(&mut self) {
        self.folder.disable_cleanup(true);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Life {
    Alive,
    Dead,
    /// It is another machine's or another user's, or a reboot has cleared its folder.
    Unknown,
}

pub(crate) fn life(folder: &Path) -> Life {
    match File::open(folder.join(LOCK)).map(|lock| lock.try_lock_shared()) {
        Ok(Ok(())) => Life::Dead,
        Ok(Err(_)) => Life::Alive,
        Err(_) => Life::Unknown,
    }
}

/// Removes a dead owner's mark, and nothing else that the folder may hold.
pub(crate) fn forget(folder: &Path) {
    // Another process may be doing the same.
    let _ = fs::remove_file(folder.join(LOCK)).and_then(|()| fs::remove_dir(folder));
}
