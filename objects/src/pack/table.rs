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
        table.extend(encode_objects(&frame.objects));
    }
    let hash = Id::of(&table);
    table.extend((table.len() as u64).to_le_bytes());
    table.extend(hash.as_bytes());
    table
}

pub fn encode_objects(objects: &[(Id, u64)]) -> Vec<u8> {
    let mut rows = Vec::with_capacity(objects.len() * OBJECT_ROW_BYTES as usize);
    for (id, size) in objects {
        rows.extend(id.as_bytes());
        rows.extend(size.to_le_bytes());
    }
    rows
}

pub fn decode_objects(rows: &[u8]) -> impl Iterator<Item = (Id, u64)> {
    let rows = rows.as_chunks::<{ OBJECT_ROW_BYTES as usize }>().0.iter();
    rows.map(|row| (Id::from_bytes(std::array::from_fn(|at| row[at])), (&row[32..]).get_u64_le()))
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
        let length = usize::try_from(u64::from(count) * OBJECT_ROW_BYTES).map_err(|_| CUT)?;
        let objects = Vec::from_iter(decode_objects(table.split_off(..length).ok_or(CUT)?));
        let unpacked = objects.iter().fold(0_u64, |sum, (_, size)| sum.saturating_add(*size));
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
