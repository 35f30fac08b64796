//! Orders objects so that neighbours share content. It looks only at their bytes, so one task's
//! trajectories come together without the store knowing what a task is.

use std::collections::HashMap;

use bytes::Bytes;
use rayon::prelude::*;

use crate::Id;

/// An object's start is sampled by itself, as that is where it says what it is about.
const HEAD_BYTES: usize = 16 << 10;
const SAMPLES_PER_PART: usize = 48;
/// A sample that more objects than this share is boilerplate, and tells nothing.
const MOST_SHARERS: usize = 1024;
/// How many of the objects just placed attract the next one.
const RECENT: usize = 4;

/// A random number for each byte, from SplitMix64.
const GEAR: [u64; 256] = {
    let (mut table, mut index) = ([0; 256], 0);
    while index < 256 {
        let mut z = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        table[index] = z ^ (z >> 31);
        index += 1;
    }
    table
};

/// Orders objects for [`Effort::Small`](crate::pack::Effort). Small ones gain little, so they come
/// first, in the order that they had.
pub fn sort_by_likeness(objects: &mut [(Id, Bytes)]) {
    objects.sort_by_key(|(_, bytes)| bytes.len() > HEAD_BYTES);
    let small = objects.partition_point(|(_, bytes)| bytes.len() <= HEAD_BYTES);
    let large = &mut objects[small..];
    let sketches: Vec<_> = large.par_iter().map(|(_, bytes)| sketch(bytes)).collect();
    let ordered: Vec<_> = order(&sketches).into_iter().map(|index| large[index].clone()).collect();
    large.clone_from_slice(&ordered);
}

/// The smallest hashes of an object's 64-byte windows. Objects that share text share some.
pub(crate) fn sketch(bytes: &[u8]) -> Vec<u64> {
    let (head, rest) = bytes.split_at(bytes.len().min(HEAD_BYTES));
    let mut samples = [smallest_hashes(head), smallest_hashes(rest)].concat();
    samples.sort_unstable();
    samples.dedup();
    samples
}

fn smallest_hashes(bytes: &[u8]) -> Vec<u64> {
    let mut smallest = Vec::with_capacity(SAMPLES_PER_PART + 1);
    let (mut hash, mut bar) = (0_u64, u64::MAX);
    for byte in bytes {
        hash = (hash << 1).wrapping_add(GEAR[usize::from(*byte)]);
        if hash < bar
            && let Err(place) = smallest.binary_search(&hash)
        {
            smallest.insert(place, hash);
            smallest.truncate(SAMPLES_PER_PART);
            bar = smallest.get(SAMPLES_PER_PART - 1).copied().unwrap_or(u64::MAX);
        }
    }
    smallest
}

/// The indices of all the sketches. Next always comes the object that shares the most, and the
/// rarest, samples with those just placed.
pub(crate) fn order(sketches: &[Vec<u64>]) -> Vec<usize> {
    let mut holders: Vec<(u64, usize)> = Vec::new();
    for (index, sketch) in sketches.iter().enumerate() {
        holders.extend(sketch.iter().map(|sample| (*sample, index)));
    }
    holders.sort_unstable();
    let mut groups_of = vec![Vec::new(); sketches.len()];
    for group in holders.chunk_by(|a, b| a.0 == b.0) {
        if (2..=MOST_SHARERS).contains(&group.len()) {
            group.iter().for_each(|(_, index)| groups_of[*index].push(group));
        }
    }

    let (mut order, mut placed) = (Vec::new(), vec![false; sketches.len()]);
    for start in 0..sketches.len() {
        let mut next = Some(start).filter(|start| !placed[*start]);
        while let Some(index) = next {
            placed[index] = true;
            order.push(index);
            let mut scores: HashMap<usize, usize> = HashMap::new();
            for group in order.iter().rev().take(RECENT).flat_map(|recent| &groups_of[*recent]) {
                for (_, other) in group.iter().filter(|(_, other)| !placed[*other]) {
                    *scores.entry(*other).or_default() += (1 << 20) / group.len();
                }
            }
            let best = scores.into_iter().max_by_key(|(other, score)| (*score, *other));
            next = best.map(|(other, _)| other);
        }
    }
    order
}
