//! Targets on this machine's disk.

#![expect(clippy::disallowed_methods, clippy::disallowed_types, reason = "it reads the target")]

use std::fs::{self, File};
use std::io::ErrorKind::{InvalidInput, NotADirectory, NotFound, ReadOnlyFilesystem};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use benchproof_objects::pack::Pack;
use benchproof_objects::store_layout::{FORMAT_FILE, LOG_FOLDER, PACKS_LOCK, check_format};
use benchproof_signer::log_layout;

use crate::copy::{CHECKPOINT, FOLDERS};
use crate::opened::Opened;
use crate::{Audit, Error, ReadFiles, Report, Result, Target, file, log};

const MAX_FORMAT_BYTES: u64 = 4096;

/// Tells what lies at `path`, and audits it.
pub(crate) fn audit(audit: &mut Audit<'_>, path: &Path, report: &mut Report) -> Result<()> {
    if path.is_file() {
        let content = File::open(path).map_err(Error::io("read", path.display()))?;
        return file::audit(audit, path, content, report);
    }
    let folder = Folder::open(path);
    let format = folder.read(FORMAT_FILE, MAX_FORMAT_BYTES);
    let format = format.map_err(Error::io("open the store", path.display()))?;
    match check_format(path, &format.unwrap_or_default()) {
        Ok(()) => {
            let _packs = keep_packs(path).map_err(Error::io("lock", PACKS_LOCK))?;
            let store = Opened::store(&folder, audit.trust, report)?;
            settle_log(&path.join(LOG_FOLDER)).map_err(Error::io("sync", LOG_FOLDER))?;
            log::audit(audit, store, report)
        }
        Err(benchproof_objects::Error::NotAStore { path }) => {
            if !FOLDERS.iter().chain([&CHECKPOINT]).any(|name| path.join(name).exists()) {
                return Err(Error::NotATarget { path });
            }
            log::audit(audit, Opened::copy(&folder, audit.trust, report)?, report)
        }
        Err(error) => Err(error.into()),
    }
}

/// A lock on a file, kept until this is dropped.
pub(crate) struct Lock(pub(crate) File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child forked meanwhile shares the lock until it execs.
        self.0.unlock().ok();
    }
}

/// Keeps others from merging or deleting a store's packs.
fn keep_packs(store: &Path) -> io::Result<Lock> {
    let path = store.join(PACKS_LOCK);
    // Reading is enough to lock, and is all that a read-only store allows.
    let file = File::open(&path).or_else(|_| File::create_new(&path))?;
    file.lock_shared().map(|()| Lock(file))
}

/// Call it after reading the checkpoint in `log_folder`, and before acting on it.
///
/// The log's writer may have stopped between renaming the checkpoint and syncing its folder. A
/// power cut could then undo a checkpoint that others have seen, which would fork the log.
pub fn settle_log(log_folder: &Path) -> io::Result<()> {
    if !cfg!(unix) || !log_folder.join(log_layout::KEY).exists() {
        return Ok(());
    }
    match File::open(log_folder).and_then(|folder| folder.sync_all()) {
        Err(error) if matches!(error.kind(), ReadOnlyFilesystem | InvalidInput) => Ok(()),
        synced => synced,
    }
}

/// A folder that is only read.
#[derive(Debug)]
pub struct Folder(PathBuf);

impl Folder {
    pub fn open(root: impl Into<PathBuf>) -> Self {
        Self(root.into())
    }
}

impl ReadFiles for Folder {
    fn read(&self, path: &str, limit: u64) -> io::Result<Option<Vec<u8>>> {
        if self.size_of(path)?.is_none() {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        File::open(self.0.join(path))?.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }
}

impl Target for Folder {
    fn names_in(&self, folder: &str) -> io::Result<Vec<String>> {
        match fs::read_dir(self.0.join(folder)) {
            Err(error) if error.kind() == NotFound => Ok(Vec::new()),
            entries => entries?.map(|it| Ok(it?.file_name().to_string_lossy().into())).collect(),
        }
    }

    /// Only a regular file counts: a stranger's copy could hold a pipe, on which a read never ends.
    fn size_of(&self, path: &str) -> io::Result<Option<u64>> {
        match fs::metadata(self.0.join(path)) {
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
            found => found.map(|found| found.is_file().then_some(found.len())),
        }
    }

    /// The file is opened again for each read, so that any number of packs can be open at once.
    fn open_pack(&self, path: &str, size: u64) -> benchproof_objects::Result<Pack> {
        let path = self.0.join(path);
        Pack::from_ranges(path.clone(), size, move |range| {
            let mut file = File::open(&path)?;
            file.seek(SeekFrom::Start(range.start))?;
            Ok(Box::new(file))
        })
    }
}
