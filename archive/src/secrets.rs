//! The second scan for credentials, since a volunteer's client may have skipped the first.
//!
//! Only what volunteers send is scanned. A task may hold a made-up key on purpose, and its tests
//! may print it.

use std::collections::HashSet;

use benchproof_formats::scrub::{PUBLIC_KEYS_FILE, Scrubber};
use benchproof_formats::{Bulk, is_patch, layer};
use benchproof_objects::{AnyLink, Error, FilesLimit, Layered, Objects, Source, TreeItem, flatten};
use benchproof_rules::records::Body;
use benchproof_store::Store;

use crate::error::{Rejection, SecretPlace};
use crate::hub::wire::UploadLimit;
use crate::unfolded::{locate, unfolded_bytes};
use crate::upload::Upload;

/// An upload in which no credential was found. No other can be appended to a log. If it is a
/// submission, its trees are within their limits and can be read, so no grader will fail on them.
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

    /// Stores its large public part now, so that appending it holds up no other record. Nothing
    /// serves that before an entry links to it, and `gc` drops it if none ever does.
    pub fn store_deferred(&mut self, store: &Store) -> Result<(), Error> {
        let (objects, mut large) = (&mut self.0.objects, Objects::new());
        let ids: HashSet<_> = objects.deferred().map(|(id, _)| id).collect();
        if !ids.is_empty() {
            large.share(objects, ids.iter().copied())?;
            let _hold = store.hold()?;
            store.put(&large)?;
            objects.retain(|id| !ids.contains(&id));
        }
        Ok(())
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
    let (public, private) = (Layered(objects, public), Layered(withheld, private));
    let trees = match &entry.record.body {
        Body::Submission(submission) => {
            unfolded_bytes(submission, &public, &private, UploadLimit::OF_ANY_LOG)?;
            layer::check_all(&Bulk::of(submission.artifacts, &public, &private)?)?;
            vec![(submission.evidence, false), (submission.artifacts, true)]
        }
        Body::Profile(_) => Vec::new(),
        _ => return Ok(None),
    };
    let scrubber = Scrubber::default();
    let nodes = entry.links.iter().filter(|link| matches!(link, AnyLink::Node(_)));
    let mut nodes = nodes.map(|link| link.id()).chain([entry.id]);
    if nodes.any(|id| objects.get(id).is_ok_and(|node| scrubber.credential_in(&node).is_some())) {
        return Ok(Some(SecretPlace::Record));
    }
    // The evidence comes first, since it says which keys in the artifacts are the task's own.
    let mut for_artifacts = Scrubber::default();
    for (tree, is_graded) in trees {
        let (source, tree) = locate(tree, &public, &private)?;
        let mut scanned = HashSet::new();
        for (path, item) in flatten(&source, tree, FilesLimit::default())? {
            let as_patch = is_graded && is_patch(path.as_str());
            let holds_one = |bytes: &[u8], as_patch: bool| match is_graded {
                true if as_patch => {
                    !for_artifacts.patch(bytes).is_ok_and(|it| it.redacted.is_empty())
                }
                true => !for_artifacts.artifact(bytes).redacted.is_empty(),
                false => scrubber.credential_in(bytes).is_some(),
            };
            if holds_one(path.as_str().as_bytes(), false) {
                return Ok(Some(SecretPlace::FileName));
            }
            let found = match &item {
                TreeItem::Symlink(target) => holds_one(target.as_bytes(), false),
                // One file at a time is in memory, and a repeat is not read again.
                TreeItem::File(blob) | TreeItem::Executable(blob) => {
                    scanned.insert((blob.id(), as_patch))
                        && holds_one(&source.blob(*blob)?, as_patch)
                }
                TreeItem::Folder(_) => false,
            };
            match item {
                _ if found => return Ok(Some(SecretPlace::File(path))),
                TreeItem::File(blob) if !is_graded && path.as_str() == PUBLIC_KEYS_FILE => {
                    for_artifacts = Scrubber::with_public_keys(&source.blob(blob)?);
                }
                _ => {}
            }
        }
    }
    Ok(None)
}
