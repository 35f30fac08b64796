//! Locks on files. The kernel drops them when a process dies, so none is ever stale.

use std::fs::{File, TryLockError};
use std::path::Path;

use benchproof_objects::{Error, Result};

/// A lock, kept until this is dropped.
#[derive(Debug)]
#[must_use = "the lock is released when this is dropped"]
pub struct Hold(File);

impl Hold {
    fn unlocked(path: &Path) -> Result<Self> {
        // Reading is enough to lock, and is all that a read-only store allows.
        let file = File::options().append(true).create(true).open(path);
        let file = file.or_else(|error| File::open(path).map_err(|_| error));
        file.map(Self).map_err(Error::io("open", path))
    }

    pub(super) fn shared(path: &Path) -> Result<Self> {
        let hold = Self::unlocked(path)?;
        hold.0.lock_shared().map_err(Error::io("lock", path))?;
        Ok(hold)
    }

    /// Makes the file if need be, and waits for it.
    #[doc(hidden)]
    pub fn exclusive(path: &Path) -> Result<Self> {
        let hold = Self::unlocked(path)?;
        hold.0.lock().map_err(Error::io("lock", path))?;
        Ok(hold)
    }

    #[doc(hidden)]
    pub fn try_exclusive(path: &Path) -> Result<Option<Self>> {
        let hold = Self::unlocked(path)?;
        match hold.0.try_lock() {
            Ok(()) => Ok(Some(hold)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Error::io("lock", path)(error)),
        }
    }
}

/// For a file that the caller has locked.
impl From<File> for Hold {
    fn from(file: File) -> Self {
        Self(file)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        // Closing is not enough: a child forked meanwhile shares the lock until it execs.
        let _ = self.0.unlock();
    }
}
