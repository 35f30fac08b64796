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
