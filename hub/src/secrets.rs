//! The second scan for credentials, since a volunteer's client may have skipped the first.
//!
//! Only what volunteers send is scanned. A task may hold a made-up key on purpose, and its tests
//! may print it.

use benchproof_archive::Upload;
use benchproof_archive::hub::wire::Code;
use benchproof_formats::scrub::Scrubber;
use benchproof_objects::{AnyLink, Entry, Layered, Source};
use benchproof_rules::records::Body;
use benchproof_store::Store;

use crate::problem::{Refused, Reply};

pub(crate) fn scan(upload: &Upload, store: &Store) -> Reply<()> {
    let scrubber = Scrubber::default();
    let refuse = |place: &str| {
        Err(Refused::new(Code::SecretDetected, format!("{place} appears to contain secrets")))
    };
    let holds_one = |bytes: &[u8]| scrubber.credential_in(bytes).is_some();
    let (entry, public) = (&upload.entry, Layered(&upload.objects, store));
    let trees = match &entry.record.body {
        Body::Submission(submission) => vec![submission.artifacts, submission.evidence],
        Body::Profile(_) => Vec::new(),
        _ => return Ok(()),
    };
    let nodes = entry.links.iter().filter(|link| matches!(link, AnyLink::Node(_)));
    let mut nodes = nodes.map(|link| link.id()).chain([entry.id]);
    if nodes.any(|id| upload.objects.get(id).is_ok_and(|node| holds_one(&node))) {
        return refuse("the record");
    }
    for tree in trees {
        for (path, entry) in tree.files(&public, &upload.withheld)?.iter() {
            let path = path.as_str();
            match entry {
                _ if holds_one(path.as_bytes()) => return refuse("a file's name"),
                Entry::Symlink { target } if holds_one(target.as_bytes()) => return refuse(path),
                Entry::File { bytes, .. }
                    if path.ends_with(".patch") || path.ends_with(".diff") =>
                {
                    let found = scrubber.patch(bytes).map(|scrubbed| scrubbed.redacted);
                    if !found.is_ok_and(|kinds| kinds.keys().all(|kind| !kind.is_credential())) {
                        return refuse(path);
                    }
                }
                Entry::File { bytes, .. } if holds_one(bytes) => return refuse(path),
                _ => {}
            }
        }
    }
    Ok(())
}
