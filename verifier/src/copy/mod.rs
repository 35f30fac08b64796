//! The public copy: a log and its closure as static files, which any web server can serve.
//!
//! | Path | Holds |
//! |---|---|
//! | `checkpoint` | The signed size and root hash. It is written last |
//! | `manifest/SIZE` | Every other file of the copy at that size, with its hash |
//! | `tile/...` | The log's entries and hashes, as C2SP tiles |
//! | `records/HASH.pack` | Attestations and nodes: all that a board needs |
//! | `blobs/HASH.pack` | Patches, trajectories, reports and task files |

mod manifest;
mod snapshot;

pub use manifest::{Manifest, PackFile, PackKind, TileFile};
pub use snapshot::{MAX_CHECKPOINT_BYTES, Snapshot, read_checkpoint};

use crate::{Error, Flaw, ReadFiles, Result};

pub const CHECKPOINT: &str = "checkpoint";
/// The folders that a copy's files lie in. Whatever else is beside them is left alone.
pub const FOLDERS: [&str; 4] = ["manifest", "tile", "records", "blobs"];

/// A file of a copy, which must be there, and have at most `limit` bytes.
pub fn read_file(files: &(impl ReadFiles + ?Sized), path: &str, limit: u64) -> Result<Vec<u8>> {
    match files.read(path, limit).map_err(Error::io("read", path))? {
        None => Err(Error::bad(path)(Flaw::Missing)),
        Some(bytes) if bytes.len() as u64 > limit => {
            Err(Error::bad(path)(Flaw::TooLarge { limit }))
        }
        Some(bytes) => Ok(bytes),
    }
}
