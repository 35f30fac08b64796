//! Orders objects so that neighbours share content. It looks only at their bytes, so one task's
//! trajectories come together without the store knowing what a task is.

use benchproof_objects::Id;
use bytes::Bytes;
use rayon::prelude::*;

/// An object's start is sampled by itself, as that is where it says what it is about.
const HEAD_BYTES: usize = 16 << 10;
const SAMPLES_PER_PART: usize = 48;
/// Of the objects that share a sample, so many are candidates. This keeps the work linear.
const CANDIDATES_PER_SAMPLE: usize = 32;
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

/// Orders objects for [`Effort::Small`](benchproof_objects::pack::Effort). Small ones gain little, so they come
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

/// The objects that share one sample.
struct Group {
    /// The rarer the sample, the more it tells.
    weight: u64,
    /// Those that have been placed leave it when they are next met.
    waiting: Vec<usize>,
}

impl Group {
    fn candidates(&mut self, placed: &[bool]) -> &[usize] {
        let mut count = 0;
        while count < self.waiting.len().min(CANDIDATES_PER_SAMPLE) {
            if placed[self.waiting[count]] {
                self.waiting.swap_remove(count);
            } else {
                count += 1;
            }
        }
        &self.waiting[..count]
    }
}

/// The groups, and for each sketch the indices of those that it is in.
fn group(sketches: &[Vec<u64>]) -> (Vec<Group>, Vec<Vec<usize>>) {
    let mut holders: Vec<(u64, usize)> = Vec::new();
    for (index, sketch) in sketches.iter().enumerate() {
        holders.extend(sketch.iter().map(|sample| (*sample, index)));
    }
    holders.par_sort_unstable();
    let (mut groups, mut groups_of) = (Vec::new(), vec![Vec::new(); sketches.len()]);
    for sharers in holders.chunk_by(|a, b| a.0 == b.0).filter(|sharers| sharers.len() > 1) {
        let waiting: Vec<usize> = sharers.iter().map(|(_, index)| *index).collect();
        waiting.iter().for_each(|index| groups_of[*index].push(groups.len()));
        groups.push(Group { weight: (1 << 32) / waiting.len() as u64, waiting });
    }
    (groups, groups_of)
}

/// The indices of all the sketches. Next always comes the object that shares the most, and the
/// rarest, samples with those just placed.
pub(crate) fn order(sketches: &[Vec<u64>]) -> Vec<usize> {
    let (mut groups, groups_of) = group(sketches);
    let (mut order, mut placed) = (Vec::new(), vec![false; sketches.len()]);
    let (mut scores, mut scored) = (vec![0; sketches.len()], Vec::new());
    for start in 0..sketches.len() {
        let mut next = Some(start).filter(|start| !placed[*start]);
        while let Some(index) = next {
            placed[index] = true;
            order.push(index);
            for group in order.iter().rev().take(RECENT).flat_map(|recent| &groups_of[*recent]) {
                let weight = groups[*group].weight;
                for other in groups[*group].candidates(&placed) {
                    if scores[*other] == 0 {
                        scored.push(*other);
                    }
                    scores[*other] += weight;
                }
            }
            let ranked = scored.drain(..).map(|other| (std::mem::take(&mut scores[other]), other));
            next = ranked.max().map(|(_, other)| other);
        }
    }
    order
}
