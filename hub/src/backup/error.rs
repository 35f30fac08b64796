use std::io;
use std::path::{Path, PathBuf};

use benchproof_archive::repair::RepairError;
use benchproof_archive::{ArchiveError, mirror};

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error("this store is a copy, without the log's key, so it has nothing of its own to back up")]
    NoKey,
    #[error("{} is not this log's key", path.display())]
    WrongKey { path: PathBuf },
    #[error("{} is not a backup", path.display())]
    NotABackup { path: PathBuf },
    #[error("{} holds another store, which is left as it is", path.display())]
    InTheWay { path: PathBuf },
    #[error("this log does not extend the one in {}, which is left as it is", backup.display())]
    NotExtended { backup: PathBuf, source: benchproof_signer::Error },
    #[error("{} holds another log, or another history of this one", path.display())]
    OtherHistory { path: PathBuf, source: benchproof_signer::Error },
    #[error("cannot catch up from {place}")]
    CatchUp { place: String, source: mirror::Error },
    #[error(
        "the store is restored without the log's key, since {} still has it, and two stores \
         that sign would fork the log",
        store.display()
    )]
    StillThere { store: PathBuf },
    #[error("the store is restored without the log's key")]
    Behind(#[source] crate::Error),
    #[error(
        "the store is restored without the log's key, since nothing here shows that the log \
         ended at {size} entries; if it went on, signing would fork it"
    )]
    Unconfirmed { size: u64 },
    #[error("cannot {action} {}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("cannot read the log")]
    Archive(#[from] ArchiveError),
    #[error("cannot check the copy")]
    Check(#[from] RepairError),
    #[error("cannot copy the log or its keys")]
    Log(#[from] benchproof_signer::Error),
    #[error("cannot copy the store")]
    Store(#[from] benchproof_objects::Error),
}

impl BackupError {
    pub(super) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }
}
