//! Views of source text that hold for any language. None parses: each is one pass of a pattern.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use crate::gate::signature::pattern;

/// A quoted string within one line. One that is never closed runs to the line's end, so no text is
/// read twice.
const QUOTED: &str = r#""(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?|`(?:[^`\\\n]|\\.)*`?"#;

/// Longer runs of digits are data, not quantities.
const MAX_NUMBER_CHARS: usize = 24;

/// The content of every quoted string, joined.
pub(super) fn strings(text: &[u8]) -> Vec<u8> {
    static STRING: LazyLock<Regex> = LazyLock::new(|| pattern(QUOTED));
    let contents = STRING.find_iter(text).filter_map(|string| match string.as_bytes() {
        [open, content @ .., close] if open == close => Some(content),
        _ => None,
    });
    contents.flatten().copied().collect()
}

/// The text less the marks that only spell bytes or break lines: `\x`, `\n` and their like.
pub(super) fn without_escapes(text: &[u8]) -> Cow<'_, [u8]> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\[xnrt]"));
    ESCAPE.replace_all(text, b"")
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Comments {
    Hash,
    Slashes,
}

pub(super) fn without_comments(text: &[u8], style: Comments) -> Cow<'_, [u8]> {
    static HASH: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!(r"{QUOTED}|(?m:^|[ \t])#[^\n]*")));
    static SLASHES: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!(r"{QUOTED}|(?m:^|[ \t;])//[^\n]*")));
    let string_or_comment = if style == Comments::Hash { &HASH } else { &SLASHES };
    string_or_comment.replace_all(text, |found: &Captures| match found.get_match().as_bytes() {
        string @ [b'"' | b'\'' | b'`', ..] => string.to_vec(),
        _ => Vec::new(),
    })
}

/// How many numeric literals the text has, and the text without them.
pub(super) fn without_numbers(text: &[u8]) -> (u64, Vec<u8>) {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"0[xX][0-9a-fA-F]+|[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,3}\b)?")
    });
    let (mut count, mut rest, mut copied) = (0, Vec::with_capacity(text.len()), 0);
    for number in NUMBER.find_iter(text).filter(|number| number.len() <= MAX_NUMBER_CHARS) {
        let before = text.get(..number.start()).unwrap_or_default();
        if starts_a_number(before) {
            count += 1;
            rest.extend_from_slice(before.get(copied..).unwrap_or_default());
            copied = number.end();
        }
    }
    rest.extend_from_slice(text.get(copied..).unwrap_or_default());
    (count, rest)
}

/// Digits in a name are not a number, but those after an SVG path's command are: `M10 20l5 5`.
fn starts_a_number(before: &[u8]) -> bool {
    match before {
        [.., earlier, command] if b"MLHVCSQTA".contains(&command.to_ascii_uppercase()) => {
            earlier.is_ascii_digit() || (command.is_ascii_uppercase() && !in_word(*earlier))
        }
        [.., last] => !in_word(*last),
        [] => true,
    }
}

fn in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}
