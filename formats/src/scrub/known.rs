//! The run's own credentials, in each spelling that an agent is likely to print.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use memchr::memmem::Finder;

use super::{Finding, Sensitive};

const MIN_BYTES: usize = 8;

#[derive(Clone, Default)]
pub(super) struct Known(Vec<Finder<'static>>);

impl Known {
    pub(super) fn new<'a>(credentials: impl IntoIterator<Item = &'a str>) -> Self {
        // Line by line, so that no finding in a patch crosses from one line to the next.
        let lines = credentials.into_iter().flat_map(str::lines).map(str::trim);
        let spellings: BTreeSet<String> =
            lines.filter(|line| line.len() >= MIN_BYTES).flat_map(spellings).collect();
        Self(spellings.iter().map(|spelling| Finder::new(spelling).into_owned()).collect())
    }

    pub(super) fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn find(&self, text: &[u8]) -> impl Iterator<Item = Finding> {
        self.0.iter().flat_map(move |finder| {
            let length = finder.needle().len();
            let found = move |at| Finding { kind: Sensitive::RunCredential, span: at..at + length };
            finder.find_iter(text).map(found)
        })
    }
}

fn spellings(secret: &str) -> Vec<String> {
    let in_url = |byte: u8| match byte {
        b'-' | b'.' | b'_' | b'~' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    let mut all = vec![
        secret.to_owned(),
        secret.replace('\\', "\\\\").replace('"', "\\\""),
        secret.bytes().map(in_url).collect(),
        hex::encode(secret),
    ];
    // Inside longer base64, the secret starts at one of three offsets into a group of three bytes.
    for skipped in 0..3 {
        let rest = &secret.as_bytes()[skipped..];
        let whole_groups = &rest[..rest.len() / 3 * 3];
        all.extend([STANDARD_NO_PAD.encode(whole_groups), URL_SAFE_NO_PAD.encode(whole_groups)]);
    }
    all
}
