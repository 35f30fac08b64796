//! Packs: immutable files of compressed objects, named by their BLAKE3. They need no store.
//!
//! A pack is a header, zstd frames, and a table of what each frame holds. Small objects share a
//! frame, so that similar ones compress together. A large one has a frame to itself, and streams.

mod read;
mod table;
mod write;

use std::path::Path;

pub use crate::similar::sort_by_likeness;
pub use read::Pack;
pub(crate) use read::Packed;
pub use table::{Frame, Span};
pub(crate) use write::runs;
pub use write::{Effort, Finished, PackWriter, encode};

use crate::{Id, Result};

/// Objects that share a frame total at most this many bytes. It is also the largest zstd window.
pub(crate) const MAX_SHARED_FRAME_BYTES: u64 = 1 << MAX_WINDOW_LOG;
/// The largest object that is read into memory. Larger ones only stream.
const MAX_LOADED_BYTES: u64 = 1 << 30;
pub(crate) const MAX_OBJECT_BYTES: u64 = 64 << 30;
/// Room for about 1.6 million objects.
const MAX_TABLE_BYTES: u64 = 64 << 20;

const MAX_WINDOW_LOG: u32 = 24;
const HEADER: &[u8; 18] = b"benchproof pack 1\n";
const SUFFIX: &str = ".pack";

pub fn file_name(name: Id) -> String {
    format!("{name}{SUFFIX}")
}

/// The names of the packs in `folder`, sorted. Other files are passed over.
pub fn list(folder: &Path) -> Result<Vec<Id>> {
    crate::disk::list_ids(folder, SUFFIX)
}
