//! Writing a public copy, in the layout that [`benchproof_verifier::copy`] reads.

mod folder;
mod publication;
mod publisher;
mod writer;

use std::io;

use benchproof_images::Shelf;
use benchproof_objects::Id;
use benchproof_objects::pack::Pack;
use benchproof_store::Store;
use benchproof_verifier::copy::{PackFile, read_file};
use benchproof_verifier::{Error as CopyError, ReadFiles};
pub use folder::LockedFolder;
pub use publication::{Publication, check_extends};
pub use publisher::{PublishEvent, Publisher, PublisherError};

type Result<T> = std::result::Result<T, PublishError>;

#[derive(Debug, thiserror::Error)]
pub enum PublishError {
    #[error("the log does not extend what is published there, so nothing was written")]
    NotExtended { source: benchproof_signer::Error },
    #[error("someone else published there meanwhile; try again")]
    LostRace,
    #[error("cannot publish entry {index}")]
    Unpublishable { index: u64, source: benchproof_signer::Error },
    #[error(transparent)]
    Images(#[from] benchproof_images::Error),
    #[error(transparent)]
    Copy(#[from] CopyError),
    #[error(transparent)]
    Log(#[from] benchproof_signer::Error),
    #[error(transparent)]
    Store(#[from] benchproof_objects::Error),
}

/// What a publication changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Published {
    pub files_written: u64,
    pub bytes_written: u64,
    pub files_deleted: u64,
}

impl Published {
    /// Makes the copy's images those that the store shares, and counts that too.
    pub fn with_images(
        mut self,
        store: &Store,
        target: &dyn WriteFiles,
        rewrite: bool,
    ) -> Result<Self> {
        Shelf::shared_in(store.root()).publish(target, rewrite, |path, bytes| match bytes {
            Some(bytes) => {
                self.files_written += 1;
                self.bytes_written += bytes.len() as u64;
                target.write(path, bytes)
            }
            None => target.delete(path).map(|()| self.files_deleted += 1),
        })?;
        Ok(self)
    }
}

/// Somewhere that a copy can be written to.
pub trait WriteFiles: ReadFiles {
    /// The paths of all files in the copy's own folders.
    fn list(&self) -> io::Result<Vec<String>>;

    /// Creates or replaces a file, durably, and whole or not at all.
    fn write(&self, path: &str, bytes: &[u8]) -> io::Result<()>;

    /// A file that is not there is no error.
    fn delete(&self, path: &str) -> io::Result<()>;

    /// Replaces the checkpoint if it still is `old`, and says whether it did.
    fn swap_checkpoint(&self, old: Option<&[u8]>, new: &[u8]) -> io::Result<bool>;

    /// What a published pack holds. The table at the pack's end is enough to tell.
    fn objects_in(&self, pack: &PackFile) -> benchproof_verifier::Result<Vec<Id>> {
        let bytes = read_file(self, &pack.path(), pack.size)?;
        let table =
            Pack::from_bytes(pack.path(), bytes.into()).map_err(CopyError::bad(pack.path()))?;
        Ok(table.objects().map(|(id, _)| id).collect())
    }
}
