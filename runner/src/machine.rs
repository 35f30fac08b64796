use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use benchproof_store::{Hold, durable};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// In the home: the names of each image's files, by which deletions are found.
pub(crate) const IMAGE_NAMES: &str = "image-names";

/// All that the runner knows of the volunteer's machine. It has no `Debug`, as the variables may
/// hold credentials.
#[derive(Clone, Default)]
pub struct Machine {
    /// `BENCHPROOF_HOME`, where runs, builds and the user's agent files live.
    pub home: PathBuf,
    /// Read for logins, proxies and npm. Only those that an agent file names reach its sandbox.
    pub variables: BTreeMap<String, String>,
}

impl Machine {
    pub fn of_this_process(home: impl Into<PathBuf>) -> Self {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Self { home: home.into(), variables: variables.collect() }
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// Expands a leading `~` or `$NAME`. `None` if that variable is not set.
    pub(crate) fn path(&self, spelled: &str) -> Option<PathBuf> {
        let (first, rest) = spelled.split_once('/').unwrap_or((spelled, ""));
        let start = match first.strip_prefix('$') {
            Some("BENCHPROOF_HOME") => &self.home,
            Some(name) => Path::new(self.variable(name)?),
            None if first == "~" => {
                Path::new(self.variable("HOME").or(self.variable("USERPROFILE"))?)
            }
            None => return Some(spelled.into()),
        };
        Some(if rest.is_empty() { start.to_owned() } else { start.join(rest) })
    }
}

/// Makes a folder and its parents, for this user alone.
pub(crate) fn create_private_folder(folder: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).map_err(Error::io("create", folder))
}

/// A file to lock. The lock ends with the process, however that ends.
pub(crate) fn lock_file(path: &Path) -> Result<File> {
    File::options().append(true).create(true).open(path).map_err(Error::io("open", path))
}

/// The folders directly in `parent`, sorted. None if it does not exist.
pub(crate) fn folders_in(parent: &Path) -> Result<Vec<PathBuf>> {
    if !parent.exists() {
        return Ok(Vec::new());
    }
    let entries = parent.read_dir().and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    let mut folders: Vec<PathBuf> = entries.map_err(Error::io("list", parent))?;
    folders.retain(|path| path.is_dir() && !path.is_symlink());
    folders.sort();
    Ok(folders)
}

pub(crate) fn unix_now() -> u64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs())
}

/// Tries for a moment, since a listing holds the lock for an instant.
pub(crate) fn try_lock(folder: &Path) -> Result<Option<Hold>> {
    let lock = lock_file(&folder.join("lock"))?;
    for _ in 0..10 {
        match lock.try_lock() {
            Ok(()) => return Ok(Some(lock.into())),
            Err(fs::TryLockError::Error(error)) => return Err(Error::io("lock", folder)(error)),
            Err(fs::TryLockError::WouldBlock) => {
                std::thread::sleep(std::time::Duration::from_millis(20));
            }
        }
    }
    Ok(None)
}

/// Seconds since a file was written.
pub(crate) fn age(path: &Path) -> u64 {
    let written = path.metadata().and_then(|metadata| metadata.modified());
    written.ok().and_then(|time| time.elapsed().ok()).map_or(0, |age| age.as_secs())
}

/// Removes a file or folder, if it is there.
pub(crate) fn remove(path: &Path) -> Result<()> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        removed => removed.map_err(Error::io("remove", path)),
    }
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    if !path.exists() {
        return Ok(None);
    }
    let bytes = fs::read(path).map_err(Error::io("read", path))?;
    serde_json::from_slice(&bytes).map(Some).map_err(Error::input(path))
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    Ok(durable::write(path, &serde_json::to_vec_pretty(value).map_err(Error::input(path))?)?)
}

/// What a lock guards here stays usable after a panic elsewhere.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
