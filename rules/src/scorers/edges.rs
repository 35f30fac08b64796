//! The edges scorer: F1 of the pairs of fragments that are said to touch.

use std::fmt;

use crate::Fraction;
use crate::reports::Edges;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EdgesScore {
    pub true_positives: u64,
    pub false_positives: u64,
    pub false_negatives: u64,
}

impl EdgesScore {
    /// An empty answer to an empty key is right.
    pub fn f1(self) -> Fraction {
        let twice = 2 * self.true_positives;
        let f1 = Fraction::new(twice, twice + self.false_positives + self.false_negatives);
        f1.unwrap_or_else(Fraction::one)
    }
}

impl fmt::Display for EdgesScore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { true_positives, false_positives, false_negatives } = self;
        write!(f, "TP {true_positives}, FP {false_positives}, FN {false_negatives}")
    }
}

pub fn score_edges(answer: &Edges, key: &Edges) -> EdgesScore {
    let true_positives = answer.pairs().intersection(key.pairs()).count() as u64;
    EdgesScore {
        true_positives,
        false_positives: answer.pairs().len() as u64 - true_positives,
        false_negatives: key.pairs().len() as u64 - true_positives,
    }
}

/// The content of the text file that a git patch creates at `path`, read without running git.
/// In a hunk that only adds, every line starts with `+`, so content cannot pass for a header.
pub(super) fn created_file(patch: &[u8], path: &str) -> Option<Vec<u8>> {
    let header = format!("+++ b/{path}");
    let lines: Vec<&[u8]> = patch.split_inclusive(|byte| *byte == b'\n').collect();
    let start = lines.windows(3).position(|lines| {
        matches!(lines, [old, new, hunk] if old.trim_ascii_end() == b"--- /dev/null"
            && new.trim_ascii_end() == header.as_bytes()
            && hunk.starts_with(b"@@ -0,0 "))
    })?;
    let added = lines.iter().skip(start + 3).map_while(|line| line.strip_prefix(b"+"));
    Some(added.flatten().copied().collect())
}
