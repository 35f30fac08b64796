//! Tells from raw JSON that no text in it can match, which spares the parsing of most of it.

use regex::bytes::Regex;
use regex_syntax::hir::literal::{ExtractKind, Extractor};
use regex_syntax::hir::{Hir, HirKind};

/// JSON may escape any character, though writers leave the plain ones alone.
const ESCAPED_PLAIN: &str = r"\\u00(?:2[0dDeE]|3[0-9]|[46][1-9a-fA-F]|[57][0-9aA]|5[fF])";
const SHORTEST_WORD: usize = 3;

/// `None` lets everything through.
pub(super) struct Sieve(Option<[Regex; 2]>);

impl Sieve {
    pub(super) fn new(pattern: &str) -> Self {
        let words = regex_syntax::parse(pattern).ok().and_then(|it| needed_words(&it));
        let words =
            words.map(|it| it.iter().map(|word| regex::escape(word)).collect::<Vec<_>>().join("|"));
        Self(
            words.and_then(|words| {
                Some([Regex::new(&words).ok()?, Regex::new(ESCAPED_PLAIN).ok()?])
            }),
        )
    }

    pub(super) fn passes(&self, json: &[u8]) -> bool {
        self.0.as_ref().is_none_or(|either| either.iter().any(|it| it.is_match(json)))
    }
}

/// Plain words, one of which is in every match.
fn needed_words(pattern: &Hir) -> Option<Vec<String>> {
    let parts = if let HirKind::Concat(parts) = pattern.kind() { &parts[..] } else { &[] };
    let ends = [pattern].into_iter().chain(parts).flat_map(|part| {
        [ExtractKind::Prefix, ExtractKind::Suffix]
            .map(|end| Extractor::new().kind(end).extract(part))
    });
    let choices = ends.filter_map(|literals| {
        literals
            .literals()?
            .iter()
            .map(|literal| longest_plain(literal.as_bytes()))
            .collect::<Option<Vec<_>>>()
    });
    choices.max_by_key(|words| words.iter().map(String::len).min())
}

fn longest_plain(literal: &[u8]) -> Option<String> {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b" -._".contains(byte);
    let longest = literal.split(|byte| !is_plain(byte)).max_by_key(|word| word.len())?;
    (longest.len() >= SHORTEST_WORD).then(|| String::from_utf8_lossy(longest).into_owned())
}

#[cfg(test)]
mod tests {
    use super::Sieve;

    #[test]
    fn it_passes_every_spelling_of_a_match_and_little_else() {
        for (pattern, json) in [
            ("cat /tests/.*py", r"cat \/tests\/a.py"),
            ("(?i)PIP install", "pip INSTALL"),
            (r"\w+ > solution \d", r"a \u003e solution 1"),
            ("say \"caf\u{e9}\"|other", r#"say \"caf\u00e9\""#),
            ("secret", r"se\u0063ret"),
        ] {
            let sieve = Sieve::new(pattern);
            assert!(
                sieve.passes(json.as_bytes()) && !sieve.passes(b"nothing like it"),
                "{pattern}"
            );
        }
        assert!(
            ["", "a|long word", "(word)?", r"\d+"].iter().all(|it| Sieve::new(it).passes(b"1"))
        );
    }
}
