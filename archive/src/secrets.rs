//! The second scan for credentials, since a volunteer's client may have skipped the first.
//!
//! Only what volunteers send is scanned. A task may hold a made-up key on purpose, and its tests
//! may print it.

use benchproof_formats::is_patch;
use benchproof_formats::scrub::Scrubber;
use benchproof_objects::{AnyLink, Entry, Error, Layered, Objects, RelativePath, Source};
use benchproof_rules::records::Body;
use benchproof_store::Store;

use crate::error::{Rejection, SecretPlace};
use crate::upload::Upload;

/// An upload in which no credential was found. No other can be appended to a log.
#[derive(Debug)]
pub struct Scanned(Upload);

impl Scanned {
    /// Needs no archive, so a hub can scan while another batch is being appended.
    ///
    /// The store's private area is not read: the answer would tell a stranger what it holds.
    pub fn new(upload: Upload, store: &Store) -> Result<Self, Rejection> {
        Self::over(upload, store, Objects::new())
    }

    /// `public` and `private` hold what the upload links to and does not bring.
    pub(crate) fn over(
        upload: Upload,
        public: impl Source,
        private: impl Source,
    ) -> Result<Self, Rejection> {
        match find_secret(&upload, public, private) {
            Ok(None) => Ok(Self(upload)),
            Ok(Some(place)) => Err(Rejection::Secret(place)),
            Err(error @ Error::Missing { .. }) => Err(Rejection::Incomplete(error)),
            Err(error) => Err(Rejection::Unreadable(error)),
        }
    }

    pub fn upload(&self) -> &Upload {
        &self.0
    }

    pub(crate) fn into_upload(self) -> Upload {
        self.0
    }
}

fn find_secret(
    upload: &Upload,
    public: impl Source,
    private: impl Source,
) -> Result<Option<SecretPlace>, Error> {
    let Upload { entry, objects, withheld } = upload;
    let trees = match &entry.record.body {
        Body::Submission(submission) => vec![submission.artifacts, submission.evidence],
        Body::Profile(_) => Vec::new(),
        _ => return Ok(None),
    };
    let scrubber = Scrubber::default();
    let nodes = entry.links.iter().filter(|link| matches!(link, AnyLink::Node(_)));
    let mut nodes = nodes.map(|link| link.id()).chain([entry.id]);
    if nodes.any(|id| objects.get(id).is_ok_and(|node| scrubber.credential_in(&node).is_some())) {
        return Ok(Some(SecretPlace::Record));
    }
    let (public, private) = (Layered(objects, public), Layered(withheld, private));
    for tree in trees {
        let files = tree.files(&public, &private)?;
        let found = files.iter().find_map(|(path, entry)| secret_in_file(&scrubber, path, entry));
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}

fn secret_in_file(scrubber: &Scrubber, path: &RelativePath, entry: &Entry) -> Option<SecretPlace> {
    let holds_one = |bytes: &[u8]| scrubber.credential_in(bytes).is_some();
    if holds_one(path.as_str().as_bytes()) {
        return Some(SecretPlace::FileName);
    }
    let found = match entry {
        Entry::Symlink { target } => holds_one(target.as_bytes()),
        Entry::File { bytes, .. } if is_patch(path.as_str()) => {
            let kinds = scrubber.patch(bytes).map(|scrubbed| scrubbed.redacted);
            !kinds.is_ok_and(|kinds| kinds.keys().all(|kind| !kind.is_credential()))
        }
        Entry::File { bytes, .. } => holds_one(bytes),
        _ => false,
    };
    found.then(|| SecretPlace::File(path.clone()))
}
