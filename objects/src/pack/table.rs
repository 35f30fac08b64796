//! The table at a pack's end, which says what each frame holds.

use bytes::Buf;

use super::{HEADER, MAX_OBJECT_BYTES, MAX_SHARED_FRAME_BYTES};
use crate::Id;

/// After the table: its length, then its BLAKE3.
pub(super) const TRAILER_BYTES: u64 = 8 + 32;
pub const FRAME_ROW_BYTES: u64 = 8 + 1 + 4;
pub const OBJECT_ROW_BYTES: u64 = 32 + 8;

/// How hard to compress.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// For a writer that someone is waiting for: frames of 256 KiB.
    Fast,
    /// For keeping: frames of 8 MiB, in which an object can borrow from all those before it.
    Small,
}

/// Where a frame lies in its pack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u64,
    pub packed: u64,
    pub unpacked: u64,
}

impl Span {
    /// Such a frame holds one object, and is best streamed.
    pub fn is_large(&self) -> bool {
        self.unpacked > MAX_SHARED_FRAME_BYTES
    }
}

/// One zstd frame, as the table describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub span: Span,
    pub effort: Effort,
    /// Each object's id and size, in the order in which they lie in the unpacked frame.
    pub objects: Vec<(Id, u64)>,
}

/// The table and the trailer.
pub fn encode(frames: &[Frame]) -> Vec<u8> {
    let mut table = Vec::new();
    for frame in frames {
        table.extend(frame.span.packed.to_le_bytes());
        table.push(u8::from(frame.effort == Effort::Small));
        table.extend((frame.objects.len() as u32).to_le_bytes());
        for (id, size) in &frame.objects {
            table.extend(id.as_bytes());
            table.extend(size.to_le_bytes());
        }
    }
    let hash = Id::of(&table);
    table.extend((table.len() as u64).to_le_bytes());
    table.extend(hash.as_bytes());
    table
}

/// The frames must fill the pack exactly, from its header to `frames_end`.
pub(super) fn decode(mut table: &[u8], frames_end: u64) -> Result<Vec<Frame>, &'static str> {
    const CUT: &str = "its table ends inside a row";
    let (mut frames, mut start) = (Vec::new(), HEADER.len() as u64);
    while !table.is_empty() {
        let packed = table.try_get_u64_le().map_err(|_| CUT)?;
        let effort = match table.try_get_u8().map_err(|_| CUT)? {
            0 => Effort::Fast,
            1 => Effort::Small,
            _ => return Err("a frame's effort is neither 0 nor 1"),
        };
        let count = table.try_get_u32_le().map_err(|_| CUT)?;
        let room = table.len() / OBJECT_ROW_BYTES as usize;
        let (mut objects, mut unpacked) = (Vec::with_capacity(room.min(count as usize)), 0_u64);
        for _ in 0..count {
            let mut id = [0; 32];
            table.try_copy_to_slice(&mut id).map_err(|_| CUT)?;
            let size = table.try_get_u64_le().map_err(|_| CUT)?;
            unpacked = unpacked.saturating_add(size);
            objects.push((Id::from_bytes(id), size));
        }
        match count {
            0 => return Err("a frame holds no object"),
            1 if unpacked > MAX_OBJECT_BYTES => {
                return Err("an object is past the limit of 64 GiB");
            }
            2.. if unpacked > MAX_SHARED_FRAME_BYTES => {
                return Err("a shared frame is past the limit of 16 MiB");
            }
            _ if packed > unpacked + unpacked / 128 + 128 => {
                return Err("a frame is far larger than its content");
            }
            _ => {}
        }
        frames.push(Frame { span: Span { start, packed, unpacked }, effort, objects });
        start = start.saturating_add(packed);
    }
    if start == frames_end { Ok(frames) } else { Err("its frames do not match its table") }
}
