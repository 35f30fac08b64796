//! Finds secrets in the strings of valid JSON, as they read once unescaped.
//!
//! Findings are mapped back to whole characters of the source, so replacing them cannot split an
//! escape. No value is ever rebuilt: numbers, lone surrogates and member order are untouched.

use memchr::{memchr, memchr2};
use serde::de::IgnoredAny;

use super::{Finding, Scrubber, Sensitive, patterns};

/// One JSON value, or several in a row as in JSON Lines.
pub(super) fn is_json(bytes: &[u8]) -> bool {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    matches!(bytes.trim_ascii_start().first(), Some(b'{' | b'['))
        && serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>().all(|v| v.is_ok())
}

pub(super) fn find(scrubber: &Scrubber, json: &[u8]) -> Vec<Finding> {
    let (mut findings, mut text, mut at) = (Vec::new(), Vec::new(), 0);
    let mut previous: &[u8] = b"";
    while let Some(gap) = json.get(at..).and_then(|rest| memchr(b'"', rest)) {
        let is_member_value = json[at..at + gap].trim_ascii() == b":";
        let start = at + gap + 1;
        let source = unescape(&json[start..], &mut text);
        let mut found = scrubber.find(&text);
        if found.is_empty() && is_member_value && patterns::is_named_secret(previous, &text) {
            found.push(Finding { kind: Sensitive::Token, span: 0..text.len() });
        }
        let mut cursor = Cursor { source, in_source: 0, in_text: 0 };
        findings.extend(found.into_iter().map(|Finding { kind, span }| Finding {
            kind,
            span: start + cursor.advance_to(span.start)..start + cursor.advance_to(span.end),
        }));
        (previous, at) = (source, start + source.len() + 1);
    }
    findings
}

/// Reads up to the closing quote into `text`, and returns that part of the source.
fn unescape<'a>(source: &'a [u8], text: &mut Vec<u8>) -> &'a [u8] {
    text.clear();
    let mut rest = source;
    while let Some(plain) = memchr2(b'"', b'\\', rest) {
        text.extend_from_slice(&rest[..plain]);
        rest = &rest[plain..];
        if rest.starts_with(b"\"") {
            break;
        }
        let (character, length) = escape(rest);
        text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        rest = rest.get(length..).unwrap_or_default();
    }
    &source[..source.len() - rest.len()]
}

/// The character that `source` starts with an escape for, and the escape's length.
fn escape(source: &[u8]) -> (char, usize) {
    let character = match source.get(1) {
        Some(b'u') => {
            let digits = source.get(2..6).and_then(|digits| str::from_utf8(digits).ok());
            let code = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
            return (code.and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER), 6);
        }
        Some(b'n') => '\n',
        Some(b'r') => '\r',
        Some(b't') => '\t',
        Some(b'b') => '\x08',
        Some(b'f') => '\x0c',
        other => other.map_or('\\', |byte| char::from(*byte)),
    };
    (character, 2)
}

/// Walks a string's source and its text together.
struct Cursor<'a> {
    source: &'a [u8],
    in_source: usize,
    in_text: usize,
}

impl Cursor<'_> {
    fn advance_to(&mut self, in_text: usize) -> usize {
        while self.in_text < in_text {
            let (read, written) = match self.source.get(self.in_source..) {
                Some(rest @ [b'\\', ..]) => {
                    let (character, length) = escape(rest);
                    (length, character.len_utf8())
                }
                _ => (1, 1),
            };
            self.in_source += read;
            self.in_text += written;
        }
        self.in_source
    }
}
