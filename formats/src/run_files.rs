//! A run's files, scrubbed for its submission.

use benchproof_objects::{BULK_FOLDER, Entry, Files, RelativePath};
use benchproof_rules::BadLabel;
use benchproof_rules::records::Redaction;

use crate::Bulk;
use crate::scrub::{PUBLIC_KEYS_FILE, PatchRefused, Scrubbed, Scrubber, Sensitive};

/// What a run may publish, with a note of all that was replaced in it.
#[derive(Clone, Default)]
pub struct RunFiles {
    pub artifacts: Files,
    /// The artifacts' layers, which were masked as they were written.
    pub bulk: Bulk<'static>,
    pub evidence: Files,
    pub redactions: Vec<Redaction>,
}

#[derive(Debug, thiserror::Error)]
pub enum ScrubError {
    #[error("{file} may not be uploaded")]
    SecretInPatch { file: String, source: PatchRefused },
    #[error("an artifact's name or link holds a credential, so it may not be uploaded")]
    SecretInName,
    #[error(transparent)]
    Label(#[from] BadLabel),
    #[error(transparent)]
    Files(#[from] benchproof_objects::Error),
}

pub fn is_patch(path: &str) -> bool {
    path.ends_with(".patch") || path.ends_with(".diff")
}

impl RunFiles {
    /// Artifacts are graded, so they lose only credentials, and one that cannot be taken out
    /// refuses the run. Evidence loses personal data too. Its redactions keep the order given.
    pub fn scrub<'a>(
        scrubber: &Scrubber,
        artifacts: &Files,
        evidence: impl IntoIterator<Item = (&'a str, &'a [u8])>,
    ) -> Result<Self, ScrubError> {
        let mut files = Self::default();
        for (path, entry) in artifacts.iter() {
            files.add_artifact(scrubber, path, entry)?;
        }
        for (path, bytes) in evidence {
            let path = scrubber.document(path.as_bytes()).bytes;
            let Ok(path) = RelativePath::new(&String::from_utf8_lossy(&path)) else { continue };
            let bytes = files.note(&path, scrubber.document(bytes))?;
            files.evidence.add_file(path.as_str(), bytes)?;
        }
        let public = scrubber.public_keys();
        if !public.is_empty() {
            files.evidence.add_file(PUBLIC_KEYS_FILE, public)?;
        }
        Ok(files)
    }

    pub fn with_bulk(mut self, bulk: &Bulk<'static>) -> Result<Self, ScrubError> {
        if bulk.masked > 0 {
            let (file, what) = (RelativePath::new(BULK_FOLDER)?, Sensitive::RunCredential.name());
            self.redactions.push(Redaction { file, what: what.parse()?, count: bulk.masked });
        }
        Ok(Self { bulk: bulk.clone(), ..self })
    }

    fn add_artifact(
        &mut self,
        scrubber: &Scrubber,
        path: &RelativePath,
        entry: &Entry,
    ) -> Result<(), ScrubError> {
        let has_credential = |text: &str| !scrubber.artifact(text.as_bytes()).redacted.is_empty();
        let name = path.as_str();
        let entry = match entry {
            _ if has_credential(name) => return Err(ScrubError::SecretInName),
            Entry::Symlink { target } if has_credential(target) => {
                return Err(ScrubError::SecretInName);
            }
            Entry::File { bytes, executable } => {
                let refused = |source| ScrubError::SecretInPatch { file: name.to_owned(), source };
                let scrubbed = match is_patch(name) {
                    true => scrubber.patch(bytes).map_err(refused)?,
                    false => scrubber.artifact(bytes),
                };
                Entry::File { bytes: self.note(path, scrubbed)?.into(), executable: *executable }
            }
            other => other.clone(),
        };
        Ok(self.artifacts.insert(path.clone(), entry)?)
    }

    /// Notes what was replaced in a file, and returns its bytes.
    fn note(&mut self, file: &RelativePath, scrubbed: Scrubbed<'_>) -> Result<Vec<u8>, BadLabel> {
        for (kind, count) in scrubbed.redacted {
            let what = kind.name().parse()?;
            self.redactions.push(Redaction { file: file.clone(), what, count });
        }
        Ok(scrubbed.bytes.into_owned())
    }
}
