//! Where each object lies among all the packs of an audit. A place is a number that only one
//! object has.

use benchproof_objects::Id;
use benchproof_objects::pack::Frame;
use rayon::prelude::*;

/// About as many as fit in a cache line.
const ROWS_PER_BUCKET: usize = 4;

pub(crate) struct Places {
    /// Sorted.
    rows: Vec<Row>,
    /// Where the rows start for each value of a prefix's first bits.
    buckets: Vec<u32>,
    shift: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    prefix: u64,
    frame: u32,
    position: u32,
}

fn prefix(id: Id) -> u64 {
    u64::from_be_bytes(id.as_bytes().first_chunk().copied().unwrap_or_default())
}

impl Places {
    pub(crate) fn new<'a>(frames: impl Iterator<Item = &'a Frame> + Clone) -> Self {
        let mut rows = Vec::with_capacity(frames.clone().map(|frame| frame.objects.len()).sum());
        for (frame, content) in (0..).zip(frames) {
            let objects = (0..).zip(&content.objects);
            rows.extend(objects.map(|(position, (id, _))| Row {
                prefix: prefix(*id),
                frame,
                position,
            }));
        }
        rows.par_sort_unstable();

        let count = (rows.len() / ROWS_PER_BUCKET).next_power_of_two().max(2);
        let (shift, mut buckets) = (u64::BITS - count.ilog2(), Vec::with_capacity(count + 1));
        for (place, row) in (0..).zip(&rows) {
            buckets.resize((row.prefix >> shift) as usize + 1, place);
        }
        buckets.resize(count + 1, rows.len() as u32);
        Self { rows, buckets, shift }
    }

    /// Every place is below this.
    pub(crate) fn count(&self) -> usize {
        self.rows.len()
    }

    /// The places of the objects whose ids begin as this one does.
    pub(crate) fn candidates(&self, id: Id) -> impl Iterator<Item = usize> {
        let prefix = prefix(id);
        let bucket = (prefix >> self.shift) as usize;
        let (start, end) = (self.buckets[bucket] as usize, self.buckets[bucket + 1] as usize);
        let first = start + self.rows[start..end].partition_point(|row| row.prefix < prefix);
        (first..end).take_while(move |place| self.rows[*place].prefix == prefix)
    }

    /// The frame, and the position within it.
    pub(crate) fn at(&self, place: usize) -> (usize, usize) {
        let Row { frame, position, .. } = self.rows[place];
        (frame as usize, position as usize)
    }
}
