//! Text as it reads on a screen. Programs colour parts of a secret, and terminals break it over lines.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Finding;
use super::patterns::compile;

/// A terminal's control sequence, raw or as JSON and programming languages spell it.
const CONTROL: &str = r"(?:\x1b|\\+(?:u001[bB]|x1[bB]|033|e))(?:\[[0-9;:?]*[A-Za-z]|\(B)";

/// A text with some parts left out.
pub(super) struct Plain {
    pub(super) text: Vec<u8>,
    /// For each gap, where it is in `text`, and how much has been left out up to its end.
    gaps: Vec<(usize, usize)>,
}

pub(super) fn without_colours(text: &[u8]) -> Option<Plain> {
    static GAP: LazyLock<Regex> = LazyLock::new(|| compile(CONTROL));
    Plain::without(&GAP, text)
}

pub(super) fn unwrapped(text: &[u8]) -> Option<Plain> {
    static GAP: LazyLock<Regex> = LazyLock::new(|| compile(&format!(r"{CONTROL}|[\r\n]+|\\+[rn]")));
    Plain::without(&GAP, text)
}

impl Plain {
    /// `None` if there is nothing to leave out.
    fn without(gap: &Regex, original: &[u8]) -> Option<Self> {
        let (mut text, mut gaps, mut copied) = (Vec::new(), Vec::new(), 0);
        for found in gap.find_iter(original) {
            text.extend_from_slice(&original[copied..found.start()]);
            copied = found.end();
            gaps.push((text.len(), copied - text.len()));
        }
        (copied > 0).then(|| {
            text.extend_from_slice(&original[copied..]);
            Self { text, gaps }
        })
    }

    /// A finding takes in the gaps inside it, and none at its edges.
    pub(super) fn in_original(&self, found: Vec<Finding>) -> impl Iterator<Item = Finding> {
        let place = |at: usize| {
            let before = self.gaps.partition_point(|(gap, _)| *gap <= at);
            at + before.checked_sub(1).map_or(0, |last| self.gaps[last].1)
        };
        let whole = found.into_iter().filter(|it| !it.span.is_empty());
        whole.map(move |Finding { kind, span }| Finding {
            kind,
            span: place(span.start)..place(span.end - 1) + 1,
        })
    }
}
