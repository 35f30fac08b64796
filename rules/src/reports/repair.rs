//! Mends what test runners really write, and no standard allows, before a reader sees it.

use std::borrow::Cow;

/// UTF-16 if a byte order mark says so, Latin-1 if an XML declaration does, and otherwise UTF-8
/// with U+FFFD for what is none.
pub(super) fn decoded(bytes: &[u8]) -> Cow<'_, str> {
    let utf_16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf_16(rest, u16::from_le_bytes).into(),
        [0xfe, 0xff, rest @ ..] => utf_16(rest, u16::from_be_bytes).into(),
        [0xef, 0xbb, 0xbf, rest @ ..] => String::from_utf8_lossy(rest),
        _ if declares_latin_1(bytes) => bytes.iter().copied().map(char::from).collect(),
        _ => String::from_utf8_lossy(bytes),
    }
}

fn declares_latin_1(bytes: &[u8]) -> bool {
    let declaration = bytes.strip_prefix(b"<?xml").and_then(|it| it.split(|b| *b == b'>').next());
    let mut values = declaration.unwrap_or_default().split(|byte| matches!(byte, b'"' | b'\''));
    values.any(|value| value.eq_ignore_ascii_case(b"iso-8859-1"))
}

/// JSON with `null` for each `NaN`, `Infinity` and `-Infinity`, as Python writes those.
pub(super) fn finite(json: &str) -> String {
    let (mut mended, mut rest) = (String::with_capacity(json.len()), json);
    let (mut in_string, mut is_escaped) = (false, false);
    while let Some(c) = rest.chars().next() {
        let after = |word| rest.strip_prefix(word).filter(|_| !in_string);
        if let Some(after) = ["NaN", "Infinity", "-Infinity"].into_iter().find_map(after) {
            mended.push_str("null");
            rest = after;
            continue;
        }
        in_string ^= c == '"' && !is_escaped;
        is_escaped = in_string && c == '\\' && !is_escaped;
        mended.push(c);
        rest = &rest[c.len_utf8()..];
    }
    mended
}

/// XML text with its references resolved. An `&` that begins none stands for itself.
pub(super) fn unescaped(text: &str) -> String {
    let mut parts = text.split('&');
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let resolved = part.split_once(';').and_then(|(name, rest)| Some((named(name)?, rest)));
        let (c, rest) = resolved.unwrap_or(('&', part));
        plain.push(c);
        plain.push_str(rest);
    }
    plain
}

fn named(reference: &str) -> Option<char> {
    let Some(number) = reference.strip_prefix('#') else {
        return quick_xml::escape::resolve_predefined_entity(reference)?.chars().next();
    };
    let (digits, radix) = number.strip_prefix('x').map_or((number, 10), |digits| (digits, 16));
    char::from_u32(u32::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?)
}
