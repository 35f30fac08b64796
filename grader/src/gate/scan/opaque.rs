//! Payloads in any alphabet, told from code by their statistics.
//!
//! Code, markup and prose repeat themselves far more than their symbols' frequencies explain.
//! Packed data does not, however it is spelled. The source is cut into windows, and the
//! information in those that look like data is added up.

use std::collections::BTreeMap;

use benchproof_objects::RelativePath;

use super::text;

const WINDOW: usize = 2048;
/// Fewer symbols than this say too little about their source.
const MIN_WINDOW: usize = 512;
/// Phrases are made long enough to carry this many bits, so that chance repeats about 2% of them.
const PHRASE_BITS: f64 = 16.0;
/// Data has at least this share of phrases that are new to their window.
const MIN_NEW_SHARE: f64 = 0.88;

/// Three views of the source. A payload shows in at least one.
#[derive(Default)]
pub(super) struct Payload<'a> {
    characters: View<'a>,
    /// For one that is cut into short strings, where the code between them repeats.
    in_strings: View<'a>,
    /// For one whose alphabet is a list of words.
    words: View<'a>,
}

impl<'a> Payload<'a> {
    /// `text` comes without its numbers, which have their own limit.
    pub(super) fn add(&mut self, path: &'a RelativePath, text: &[u8]) {
        self.characters.add(path, characters(text), is_data_or_pixels);
        self.in_strings.add(path, characters(&text::strings(text)), is_data);
        let words = text.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric());
        let words = words.filter(|word| !word.is_empty());
        self.words.add(
            path,
            words.map(|word| hash(word.iter().map(|b| (*b).into()))),
            is_word_code,
        );
    }

    /// The payload's size in bytes, and the file that holds most of it.
    pub(super) fn finish(self) -> (u64, Option<&'a RelativePath>) {
        let views = [
            self.characters.finish(is_data_or_pixels),
            self.in_strings.finish(is_data),
            self.words.finish(is_word_code),
        ];
        views.into_iter().max().unwrap_or_default()
    }
}

/// A byte that is not UTF-8 stands for itself.
fn characters(text: &[u8]) -> impl Iterator<Item = u64> {
    text.utf8_chunks().flat_map(|chunk| {
        chunk.valid().chars().map(u64::from).chain(chunk.invalid().iter().map(|b| u64::from(*b)))
    })
}

fn hash(symbols: impl Iterator<Item = u64>) -> u64 {
    symbols
        .fold(0, |hash, symbol| (hash ^ symbol).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29))
}

type Test = fn(&[u64], &Statistics) -> bool;

/// Windows run on from one file to the next, so many small files hide nothing.
#[derive(Default)]
struct View<'a> {
    window: Vec<u64>,
    file: Option<&'a RelativePath>,
    bytes_by_file: BTreeMap<&'a RelativePath, u64>,
}

impl<'a> View<'a> {
    fn add(&mut self, path: &'a RelativePath, symbols: impl Iterator<Item = u64>, test: Test) {
        for symbol in symbols {
            if self.window.len() == WINDOW {
                self.close_window(test);
            }
            if self.window.len() <= WINDOW / 2 {
                self.file = Some(path);
            }
            self.window.push(symbol);
        }
    }

    fn close_window(&mut self, test: Test) {
        if let Some(file) = self.file.filter(|_| self.window.len() >= MIN_WINDOW) {
            let statistics = Statistics::of(&self.window);
            if test(&self.window, &statistics) {
                let bits = self.window.len() as f64 * statistics.new_share * statistics.entropy;
                *self.bytes_by_file.entry(file).or_default() += (bits / 8.0) as u64;
            }
        }
        self.window.clear();
    }

    fn finish(mut self, test: Test) -> (u64, Option<&'a RelativePath>) {
        self.close_window(test);
        let largest = self.bytes_by_file.iter().max_by_key(|(_, bytes)| **bytes);
        (self.bytes_by_file.values().sum(), largest.map(|(file, _)| *file))
    }
}

struct Statistics {
    /// Shannon's, in bits a symbol.
    entropy: f64,
    /// From the chance that two symbols are equal. It nears `entropy` as frequencies even out.
    collision_entropy: f64,
    alphabet: usize,
    /// The share of phrases that have not occurred before in the window.
    new_share: f64,
}

impl Statistics {
    fn of(window: &[u64]) -> Self {
        let mut sorted = window.to_vec();
        sorted.sort_unstable();
        let shares: Vec<f64> = sorted
            .chunk_by(|a, b| a == b)
            .map(|run| run.len() as f64 / window.len() as f64)
            .collect();
        let entropy = shares.iter().map(|share| -share * libm::log2(*share)).sum();
        let collision_entropy = -libm::log2(shares.iter().map(|share| share * share).sum());

        let length = (PHRASE_BITS / collision_entropy.max(0.5)).ceil() as usize;
        let mut phrases: Vec<u64> =
            window.windows(length).map(|phrase| hash(phrase.iter().copied())).collect();
        let total = phrases.len();
        phrases.sort_unstable();
        phrases.dedup();
        let new_share = phrases.len() as f64 / total as f64;
        Self { entropy, collision_entropy, alphabet: shares.len(), new_share }
    }
}

fn is_data(_: &[u64], statistics: &Statistics) -> bool {
    statistics.new_share >= MIN_NEW_SHARE
}

/// Prose seldom repeats a phrase of words either, but its vocabulary is open and far from even.
fn is_word_code(window: &[u64], statistics: &Statistics) -> bool {
    is_data(window, statistics)
        && statistics.alphabet * 2 <= window.len()
        && statistics.entropy - statistics.collision_entropy < 0.5
}

/// Pixels that were never packed do repeat. They show as text with hardly a space, in which
/// either nothing separates tokens, or each symbol is close to its neighbour.
fn is_data_or_pixels(window: &[u64], statistics: &Statistics) -> bool {
    let seldom_has = |marks: &[u8]| {
        let is_mark = |symbol: &u64| u8::try_from(*symbol).is_ok_and(|byte| marks.contains(&byte));
        let groups = window.chunk_by(|a, b| is_mark(a) == is_mark(b));
        groups.filter(|group| group.iter().any(is_mark)).count() * 40 < window.len()
    };
    let change = |step: usize| {
        let pairs = window.iter().zip(window.iter().skip(step));
        pairs.map(|(a, b)| a.abs_diff(*b)).sum::<u64>() / (window.len() - step) as u64
    };
    let is_smooth = || [1, 3, 4].into_iter().any(|step| change(step) * 3 < change(MIN_WINDOW / 5));
    is_data(window, statistics) || seldom_has(b" \t\r\n") && (seldom_has(b",;()<>") || is_smooth())
}
