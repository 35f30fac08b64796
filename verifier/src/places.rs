//! Where each object lies among all the packs of an audit. Its place is its number, counting
//! through the packs' tables in order.
//!
//! Whole ids would be most of an audit's memory. So each is known by 80 bits or more of a hash whose
//! key is drawn for this audit, which nobody can aim at. Among 15 million objects, two are taken for
//! each other in fewer than one audit of 2^38.

use std::hash::{BuildHasher, RandomState};

use benchproof_objects::Id;
use rayon::prelude::*;

/// About as many as fit in a cache line.
const ROWS_PER_BUCKET: usize = 4;
const FEWEST_BUCKETS: usize = 1 << 16;

#[derive(Default)]
pub(crate) struct Keys([RandomState; 2]);

impl Keys {
    /// An object's print, then its place.
    pub(crate) fn row(&self, id: Id, place: usize) -> [u32; 4] {
        let [high, low] = self.0.each_ref().map(|key| key.hash_one(id));
        [high as u32, (low >> 32) as u32, low as u32, place as u32]
    }
}

pub(crate) struct Places {
    keys: Keys,
    /// Sorted, and without the part of the print that chose the bucket.
    rows: Vec<[u32; 3]>,
    /// Where the rows start for each value of a print's first bits.
    buckets: Vec<u32>,
    shift: u32,
}

impl Places {
    /// Of an object that is in several packs, only the first place is kept.
    pub(crate) fn new(keys: Keys, mut rows: Vec<[u32; 4]>) -> Self {
        rows.par_sort_unstable_by_key(|row| row.iter().fold(0, |all, it| all << 32 | *it as u128));
        rows.dedup_by_key(|[high, middle, low, _]| [*high, *middle, *low]);

        let count = (rows.len() / ROWS_PER_BUCKET).next_power_of_two().max(FEWEST_BUCKETS);
        let (shift, mut buckets) = (u32::BITS - count.ilog2(), Vec::with_capacity(count + 1));
        for (at, row) in (0..).zip(&rows) {
            buckets.resize((row[0] >> shift) as usize + 1, at);
        }
        buckets.resize(count + 1, rows.len() as u32);
        let rows = rows.iter().map(|[_, rest @ ..]| *rest).collect();
        Self { keys, rows, buckets, shift }
    }

    pub(crate) fn of(&self, id: Id) -> Option<usize> {
        let [high, middle, low, _] = self.keys.row(id, 0);
        let bucket = (high >> self.shift) as usize;
        let rows = &self.rows[self.buckets[bucket] as usize..self.buckets[bucket + 1] as usize];
        rows.iter().find(|row| (row[0], row[1]) == (middle, low)).map(|row| row[2] as usize)
    }

    /// One for each object, in no order.
    pub(crate) fn all(&self) -> impl ParallelIterator<Item = usize> {
        self.rows.par_iter().map(|row| row[2] as usize)
    }
}
