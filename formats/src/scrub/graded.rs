//! Graded content. A wrong guess would change a reward, so only the run's own credential counts
//! here, and keys that nothing else looks like. A key that the task itself holds is no secret.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use benchproof_objects::{Files, Id};
use regex::bytes::Regex;

use super::known::Known;
use super::patterns::{compile, key_lines};
use super::randomness::has_random_word;
use super::{Finding, Scrubbed, Scrubber, Sensitive, merged};
use crate::is_patch;

/// In a run's evidence: the BLAKE3 of each key in its artifacts that is no secret, one to a line.
/// A hub cannot look into the image, and would otherwise refuse them.
pub const PUBLIC_KEYS_FILE: &str = "public-keys.txt";

const KEYS: &str = concat!(
    r"(?:sk-(?:ant|proj|svcacct|admin|kimi|or-v1)-|github_pat_|glpat-|xox[abprs]-)[\w-]+",
    r"|\b(?:(?:sk|xai)-|hf_|npm_|gh[pousr]_|A[KS]IA)[[:alnum:]]+\b|\bAIza[\w-]+",
    r"|eyJ[\w-]+\.eyJ[\w-]+\.[\w-]+",
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[[:alnum:]+/=\s\\]|\n-\b|\n-[+/])+",
);
const ISSUERS: [&str; 3] = ["auth.openai.com", "auth.x.ai", "kimi-auth"];

/// Each has the length that its issuer gives it.
fn is_key(found: &[u8]) -> bool {
    let is_long_enough = match found {
        [b'h', b'f', ..] => found.len() == 37,
        [b'n', b'p', b'm', ..] | [b'g', b'h', ..] => found.len() == 40,
        [b'A', b'I', b'z', ..] => found.len() == 39,
        [b'A', ..] => {
            return found.len() == 20 && !found.ends_with(b"EXAMPLE") && has_random_word(found);
        }
        [b'e', ..] => return is_providers_login(found),
        [b'g', b'l', ..] => found.len() >= 26,
        _ => found.len() >= 35,
    };
    is_long_enough && has_random_word(found)
}

/// Tests are full of other JSON web tokens.
fn is_providers_login(jwt: &[u8]) -> bool {
    let claims =
        jwt.split(|byte| *byte == b'.').nth(1).and_then(|it| URL_SAFE_NO_PAD.decode(it).ok());
    let claims = claims.unwrap_or_default();
    ISSUERS.iter().any(|issuer| memchr::memmem::find(&claims, issuer.as_bytes()).is_some())
}

pub(super) fn keys(text: &[u8]) -> Vec<Finding> {
    static CANDIDATES: LazyLock<Regex> = LazyLock::new(|| compile(KEYS));
    let mut findings = Vec::new();
    for found in CANDIDATES.find_iter(text) {
        if found.as_bytes().starts_with(b"-") {
            let lines = key_lines(text, found.range());
            findings.extend(lines.filter(|_| found.len() >= 90));
        } else if is_key(found.as_bytes()) {
            findings.push(Finding { kind: Sensitive::Token, span: found.range() });
        }
    }
    findings
}

impl Scrubber {
    /// Replaces credentials in an artifact that is not a patch.
    pub fn artifact<'a>(&self, bytes: &'a [u8]) -> Scrubbed<'a> {
        Scrubbed::new(bytes, &self.secrets(bytes, &BTreeSet::new()))
    }

    /// `held` are the hashes of more keys that are no secret.
    pub(super) fn secrets(&self, text: &[u8], held: &BTreeSet<Id>) -> Vec<Finding> {
        let is_secret = |key: &Finding| {
            let hash = Id::of(&text[key.span.clone()]);
            !self.public.contains(&hash) && !held.contains(&hash)
        };
        merged(self.known.find(text).chain(keys(text).into_iter().filter(is_secret)).collect())
    }

    /// The keys that these artifacts would lose, or be refused for, unless they are public.
    pub fn keys_in(&self, artifacts: &Files) -> BTreeSet<(Sensitive, Vec<u8>)> {
        let mut found = BTreeSet::new();
        let mut search = |text: &[u8]| {
            found.extend(keys(text).into_iter().map(|key| (key.kind, text[key.span].to_vec())));
        };
        for (path, bytes) in artifacts.regular_files() {
            search(bytes);
            if is_patch(path.as_str()) {
                let binary = super::patch::binary_files(bytes).unwrap_or_default();
                binary.iter().for_each(|file| search(&file.content));
            }
        }
        found
    }

    /// Leaves this key in graded content. The run's own credential is never left.
    pub fn note_public(&mut self, key: &[u8]) {
        self.public.insert(Id::of(key));
    }

    /// Also knows each key in these texts, which the volunteer brought into the sandbox.
    pub fn with_keys_in(&self, texts: &[&[u8]]) -> Self {
        let mut scrubber = self.clone();
        for text in texts {
            let found = keys(text).into_iter().map(|key| String::from_utf8_lossy(&text[key.span]));
            let found = Vec::from_iter(found.map(|key| key.replace("\\n", "\n")));
            scrubber.known.extend(Known::new(found.iter().map(String::as_str)));
        }
        scrubber
    }

    /// For a chunk in which all that the volunteer brought is masked. Any key that is left came
    /// with the image, a package or the model.
    pub fn note_all_public(&mut self, chunk: &[u8]) {
        keys(chunk).into_iter().for_each(|key| self.note_public(&chunk[key.span]));
    }

    /// The content of [`PUBLIC_KEYS_FILE`].
    pub fn public_keys(&self) -> String {
        self.public.iter().map(|hash| format!("{hash}\n")).collect()
    }

    pub fn with_public_keys(file: &[u8]) -> Self {
        let public = String::from_utf8_lossy(file).lines().flat_map(str::parse).collect();
        Self { public, ..Self::default() }
    }
}
