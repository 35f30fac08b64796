//! Stand-ins for secrets. Agents check a key's prefix, and read a JSON web token's claims.

use benchproof_objects::Id;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::is_setting;

/// A shorter text would be found in replies by chance.
const MIN_MASKED_BYTES: usize = 8;
const MAX_PREFIX_BYTES: usize = 14;
const IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Whether a member of a login file, or of a refresh's reply, lets anyone in. An account's id does
/// not, and Codex needs the real one.
pub(super) fn is_secret(name: &str, text: &str) -> bool {
    let name = name.to_lowercase();
    let is_named =
        ["token", "key", "secret", "password", "cookie"].iter().any(|it| name.ends_with(it));
    let is_about_the_account =
        ["id", "email", "address", "name", "scope", "scopes"].iter().any(|it| name.ends_with(it));
    let is_opaque = text.len() >= 24 && !is_about_the_account && !is_setting(text);
    !text.is_empty() && (is_named || is_opaque)
}

/// Splits off what tells only of its kind, as `sk-ant-oat01-` does, or all but a token's signature.
fn split(secret: &str) -> (&str, &str) {
    let is_jwt =
        secret.matches('.').count() == 2 && ["eyJ", "e30."].iter().any(|it| secret.starts_with(it));
    let is_of_prefix =
        |it: &u8| it.is_ascii_lowercase() || it.is_ascii_digit() || b"-_".contains(it);
    let start = secret.bytes().take(MAX_PREFIX_BYTES).take_while(is_of_prefix).count();
    let known = ["sk-", "xai-", "rt_", "gsk_"].iter().any(|prefix| secret.starts_with(prefix));
    let end = match (is_jwt, known) {
        (true, _) => secret.rfind('.'),
        (_, true) => secret[..start].rfind(['-', '_']),
        _ => None,
    };
    secret.split_at(end.map_or(0, |end| end + 1))
}

/// Of the same length, and in small letters alone, so that it is never taken for a key.
pub(super) fn placeholder(secret: &str, seed: Id) -> String {
    let (kept, hidden) = split(secret);
    let letters = seed.as_bytes().iter().map(|byte| char::from(b'a' + byte % 26));
    let filler = letters.take(MIN_MASKED_BYTES).chain("placeholder".chars().cycle());
    kept.chars().chain(filler.take(hidden.len().max(MIN_MASKED_BYTES))).collect()
}

/// Each spelling of a secret's hidden part, with as much of its placeholder's.
pub(super) fn swaps(secret: &str, placeholder: &str) -> Vec<(String, String)> {
    let (hidden, filler) = (split(secret).1, split(placeholder).1);
    let in_json = serde_json::Value::from(hidden).to_string();
    let in_json = &in_json[1..in_json.len() - 1];
    let in_url = utf8_percent_encode(hidden, IN_URL).to_string();
    let mut spellings =
        vec![hidden.to_owned(), in_json.to_owned(), in_json.replace('/', "\\/"), in_url];
    spellings.sort();
    spellings.dedup();
    spellings.retain(|_| hidden.len() >= MIN_MASKED_BYTES);
    let swap = |spelling: String| {
        let stand_in = filler.chars().filter(char::is_ascii).chain(std::iter::repeat('x'));
        let stand_in = stand_in.take(spelling.len()).collect();
        (spelling, stand_in)
    };
    spellings.into_iter().map(swap).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_placeholder_keeps_the_shape_and_nothing_that_is_secret() {
        for (secret, kept) in [
            ("sk-ant-oat01-Zx81kQw7Lm20-pRt5Vb93nHs4", "sk-ant-oat01-"),
            ("eyJhbGciOiJ9.eyJleHAiOjF9.c2lnbmF0dXJlLXNpZ24", "eyJhbGciOiJ9.eyJleHAiOjF9."),
            ("9f86d081-884c-7d65-9a2f-eaa0c55ad015", ""),
        ] {
            let made = placeholder(secret, Id::of(b"seed"));
            let filler = made.strip_prefix(kept).unwrap();
            assert!(
                made.len() == secret.len() && filler.bytes().all(|it| it.is_ascii_lowercase()),
                "{made}"
            );
            assert_eq!(
                swaps(secret, &made),
                [(secret[kept.len()..].to_owned(), filler.to_owned())]
            );
        }
    }
}
