//! Turns the login back into its placeholder wherever a reply repeats it. Lengths stay the same.

use bytes::Bytes;
use hyper::header::{HeaderMap, HeaderValue};
use memchr::memmem;

use crate::agent::Vault;

pub(super) struct Mask {
    /// Each spelling of a secret, with what replaces it.
    swaps: Vec<(String, String)>,
    /// The end of the last part, which may be the start of a secret.
    held_back: Vec<u8>,
}

impl Mask {
    pub(super) fn of(vault: Option<&Vault>) -> Self {
        Self { swaps: vault.map(Vault::swaps).unwrap_or_default(), held_back: Vec::new() }
    }

    pub(super) fn whole(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        for (secret, placeholder) in &self.swaps {
            for at in memmem::find_iter(&bytes, secret).collect::<Vec<_>>() {
                bytes[at..at + secret.len()].copy_from_slice(placeholder.as_bytes());
            }
        }
        bytes
    }

    pub(super) fn headers(&self, headers: &mut HeaderMap) {
        for value in headers.values_mut() {
            let masked = HeaderValue::from_bytes(&self.whole(value.as_bytes().to_vec()));
            *value = masked.unwrap_or(HeaderValue::from_static(""));
        }
    }

    /// A streamed event ends with a line break, which starts no secret, so none is delayed.
    pub(super) fn part(&mut self, part: Bytes, is_last: bool) -> Bytes {
        if self.swaps.is_empty() {
            return part;
        }
        let mut bytes = self.whole([&self.held_back, &part[..]].concat());
        let begun = |(secret, _): &(String, String)| {
            (1..secret.len()).rfind(|length| bytes.ends_with(&secret.as_bytes()[..*length]))
        };
        let held = self.swaps.iter().filter_map(begun).max().filter(|_| !is_last).unwrap_or(0);
        self.held_back = bytes.split_off(bytes.len() - held);
        bytes.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_wherever_the_stream_is_cut() {
        let text = b"sec secret-secret, secre";
        for cut in 0..text.len() {
            let mut mask =
                Mask { swaps: vec![("secret".into(), "******".into())], held_back: Vec::new() };
            let first = mask.part(Bytes::from_static(&text[..cut]), false);
            let second = mask.part(Bytes::from_static(&text[cut..]), true);
            assert_eq!([first, second].concat(), b"sec ******-******, secre");
        }
    }
}
