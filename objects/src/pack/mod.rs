//! Packs: immutable files of compressed objects, named by their BLAKE3.
//!
//! A pack is a header, zstd frames, and a table of what each frame holds. Small objects share a
//! frame, so that similar ones compress together. A large one has a frame to itself, and streams.

mod read;
pub mod table;

pub use read::{Pack, PackBytes};
pub use table::{Effort, Frame, Span};

use crate::Id;

pub const HEADER: &[u8; 18] = b"benchproof pack 1\n";
/// Objects that share a frame total at most this many bytes. It is also the largest zstd window.
pub const MAX_SHARED_FRAME_BYTES: u64 = 1 << MAX_WINDOW_LOG;
pub const MAX_OBJECT_BYTES: u64 = 64 << 30;
/// Room for about 1.6 million objects.
pub const MAX_TABLE_BYTES: u64 = 64 << 20;

/// The largest object that is read into memory. Larger ones only stream.
const MAX_LOADED_BYTES: u64 = 1 << 30;
const MAX_WINDOW_LOG: u32 = 24;
pub const SUFFIX: &str = ".pack";

pub fn file_name(name: Id) -> String {
    format!("{name}{SUFFIX}")
}
