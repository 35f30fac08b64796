//! Bytes as text.

use std::borrow::Cow;

#[derive(Debug, thiserror::Error)]
#[error("it is neither UTF-8 nor UTF-16 with a byte-order mark; save it as UTF-8")]
pub struct NotText;

/// UTF-8, unless a byte-order mark says otherwise.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') { Err(NotText) } else { Ok(text) }
}

#[expect(clippy::expect_used, reason = "the patterns are constants, and tests compile each")]
pub(crate) fn text_pattern(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("a valid pattern")
}
