//! Takes credentials and personal data out of evidence before it is signed.
//!
//! Only the bytes of a secret are replaced. Everything around it, white space and escapes
//! included, stays as it was, so a clean file keeps its id. Logs lose whatever may be a secret.
//! Graded content loses only what surely is one.

mod graded;
mod json;
mod known;
mod patch;
mod patterns;
mod randomness;
mod screen;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;

use benchproof_objects::Id;

pub use self::graded::PUBLIC_KEYS_FILE;
use self::known::Known;
pub use self::patch::PatchRefused;

/// What was taken out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sensitive {
    /// A credential that this run was given, whatever its shape.
    RunCredential,
    Token,
    Password,
    PrivateKey,
    Email,
    HomePath,
    Image,
}

impl Sensitive {
    pub fn name(self) -> &'static str {
        match self {
            Self::RunCredential => "run_credential",
            Self::Token => "token",
            Self::Password => "password",
            Self::PrivateKey => "private_key",
            Self::Email => "email",
            Self::HomePath => "home_path",
            Self::Image => "image",
        }
    }

    pub(crate) fn is_credential(self) -> bool {
        !matches!(self, Self::Email | Self::HomePath | Self::Image)
    }
}

impl fmt::Display for Sensitive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name().replace('_', " "))
    }
}

#[derive(Clone, Debug)]
struct Finding {
    kind: Sensitive,
    span: Range<usize>,
}

/// Some bytes after scrubbing, borrowed if nothing was found.
#[derive(Debug)]
pub struct Scrubbed<'a> {
    pub bytes: Cow<'a, [u8]>,
    /// How many of each kind were replaced.
    pub redacted: BTreeMap<Sensitive, u64>,
}

impl<'a> Scrubbed<'a> {
    fn new(original: &'a [u8], findings: &[Finding]) -> Self {
        let mut redacted = BTreeMap::new();
        if findings.is_empty() {
            return Self { bytes: Cow::Borrowed(original), redacted };
        }
        let (mut bytes, mut copied) = (Vec::with_capacity(original.len()), 0);
        for Finding { kind, span } in findings {
            bytes.extend_from_slice(&original[copied..span.start]);
            bytes.extend_from_slice(format!("[REDACTED:{}]", kind.name()).as_bytes());
            copied = span.end;
            *redacted.entry(*kind).or_default() += 1;
        }
        bytes.extend_from_slice(&original[copied..]);
        Self { bytes: Cow::Owned(bytes), redacted }
    }
}

/// The default one knows only patterns. A run adds the credentials that it was given.
#[derive(Clone, Default)]
pub struct Scrubber {
    known: Known,
    /// The hashes of keys that are no secret, since the task itself holds them.
    public: BTreeSet<Id>,
}

impl Scrubber {
    /// Also finds these exact values, and their JSON, URL, hex and base64 spellings. Values of
    /// under 8 bytes are left out, since they would match ordinary text.
    pub fn with_credentials<'a>(credentials: impl IntoIterator<Item = &'a str>) -> Self {
        Self { known: Known::new(credentials), ..Self::default() }
    }

    /// Scrubs a trajectory, run record or log. JSON and JSON Lines are read by their structure
    /// and stay valid. Anything else is read as text in any ASCII-compatible encoding.
    pub fn document<'a>(&self, bytes: &'a [u8]) -> Scrubbed<'a> {
        Scrubbed::new(bytes, &self.find_in_document(bytes))
    }

    /// Replaces only the run's own credentials: for files that stay on this machine.
    pub fn local_file<'a>(&self, bytes: &'a [u8]) -> Scrubbed<'a> {
        Scrubbed::new(bytes, &merged(self.known.find(bytes).collect()))
    }

    pub fn knows_credentials(&self) -> bool {
        !self.known.is_empty()
    }

    /// Writes `*` over each byte of the run's own credentials, and counts them. Offsets stay as
    /// they are, so a binary file still works.
    pub fn mask(&self, bytes: &mut [u8]) -> u64 {
        let findings = merged(self.known.find(bytes).collect());
        findings.iter().for_each(|finding| bytes[finding.span.clone()].fill(b'*'));
        findings.len() as u64
    }

    /// The first credential that [`Self::document`] would replace: for a hub to refuse an upload.
    pub fn credential_in(&self, bytes: &[u8]) -> Option<Sensitive> {
        let findings = self.find_in_document(bytes);
        findings.into_iter().map(|finding| finding.kind).find(|kind| kind.is_credential())
    }

    fn find_in_document(&self, bytes: &[u8]) -> Vec<Finding> {
        if json::is_json(bytes) { json::find(self, bytes) } else { self.find(bytes) }
    }

    /// Sorted and apart from each other.
    fn find(&self, text: &[u8]) -> Vec<Finding> {
        let mut findings: Vec<Finding> = self.known.find(text).collect();
        patterns::find(text, &mut findings);
        if let Some(plain) = screen::without_colours(text) {
            let mut found: Vec<Finding> = self.known.find(&plain.text).collect();
            patterns::find(&plain.text, &mut found);
            findings.extend(plain.in_original(found));
        }
        if let Some(plain) = (!self.known.is_empty()).then(|| screen::unwrapped(text)).flatten() {
            findings.extend(plain.in_original(self.known.find(&plain.text).collect()));
        }
        merged(findings)
    }
}

/// Joins findings that overlap, under the graver kind.
fn merged(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_key(|finding| finding.span.start);
    findings.dedup_by(|next, kept| {
        let overlaps = next.span.start < kept.span.end;
        if overlaps {
            kept.span.end = kept.span.end.max(next.span.end);
            kept.kind = kept.kind.min(next.kind);
        }
        overlaps
    });
    findings
}
