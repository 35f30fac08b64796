//! The public copy: a log and its closure as static files, which any web server can serve.
//!
//! | Path | Holds |
//! |---|---|
//! | `checkpoint` | The signed size and root hash. It is written last |
//! | `manifest/SIZE` | Every other file of the copy at that size, with its hash |
//! | `tile/...` | The log's entries and hashes, as C2SP tiles |
//! | `records/HASH.pack` | Attestations and nodes: all that a board needs |
//! | `blobs/HASH.pack` | Patches, trajectories, reports and task files |

mod folder;
mod manifest;
mod publish;
mod snapshot;

use std::io;

use benchproof_store::Id;
use benchproof_store::pack::Pack;

pub use folder::Folder;
pub use manifest::{Manifest, PackFile, PackKind, TileFile};
pub use publish::{Publication, Published, check_extends};
pub use snapshot::{Snapshot, read_checkpoint};

use crate::{Error, Flaw, Result};

pub const CHECKPOINT: &str = "checkpoint";
/// The folders that a copy's files lie in. Whatever else is beside them is left alone.
pub const FOLDERS: [&str; 4] = ["manifest", "tile", "records", "blobs"];

/// Somewhere that a copy can be read from. Paths are relative, with `/` between their parts.
pub trait ReadFiles: Sync {
    /// The file, or `None` if it is not there. Reading may stop once it is past `limit` bytes.
    fn read(&self, path: &str, limit: u64) -> io::Result<Option<Vec<u8>>>;
}

/// Somewhere that a copy can be written to.
pub trait WriteFiles: ReadFiles {
    /// The paths of all files under [`FOLDERS`].
    fn list(&self) -> io::Result<Vec<String>>;

    /// Creates or replaces a file, durably, and whole or not at all.
    fn write(&self, path: &str, bytes: &[u8]) -> io::Result<()>;

    /// A file that is not there is no error.
    fn delete(&self, path: &str) -> io::Result<()>;

    /// Replaces [`CHECKPOINT`] if it still is `old`, and says whether it did.
    fn swap_checkpoint(&self, old: Option<&[u8]>, new: &[u8]) -> io::Result<bool>;

    /// What a published pack holds. The table at the pack's end is enough to tell.
    fn objects_in(&self, pack: &PackFile) -> Result<Vec<Id>> {
        let bytes = read_file(self, &pack.path(), pack.size)?;
        let table = Pack::from_bytes(pack.path(), bytes.into()).map_err(Error::bad(pack.path()))?;
        Ok(table.objects().map(|(id, _)| id).collect())
    }
}

fn read_file(files: &(impl ReadFiles + ?Sized), path: &str, limit: u64) -> Result<Vec<u8>> {
    match files.read(path, limit).map_err(Error::io("read", path))? {
        None => Err(Error::bad(path)(Flaw::Missing)),
        Some(bytes) if bytes.len() as u64 > limit => {
            Err(Error::bad(path)(Flaw::TooLarge { limit }))
        }
        Some(bytes) => Ok(bytes),
    }
}
