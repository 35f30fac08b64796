//! First the signed manifest, then the blobs that the hub lacks, then the manifest again.

use benchproof_objects::{AnyLink, Bundle, Id, Layered, Objects, Source, outline};
use benchproof_rules::records::RecordBody;
use benchproof_signer::SecretKey;
use reqwest::blocking::RequestBuilder;
use reqwest::{Method, StatusCode, header};

use super::wire::{Code, Ids, MAX_MANIFEST_BYTES, MAX_UPLOAD_BYTES, Problem, Pushed};
use super::{Client, HubError, Result};
use crate::{Draft, Upload};

/// An upload this small goes whole, since asking would cost more than sending.
pub(super) const SENT_WHOLE_BYTES: usize = 64 << 10;
/// A hub that restarts, or is short of room, forgets what it asked for.
pub(super) const MAX_ROUNDS: usize = 4;

impl Client {
    /// Signs a record that links to nothing new, and pushes it.
    pub fn say(&self, key: &SecretKey, body: impl RecordBody) -> Result<Pushed> {
        self.push(&Draft::default().sign(key, self.origin(), body)?)
    }

    /// Returns with a receipt that holds under the pinned key. After a failure, pushing again
    /// sends only the objects that did not arrive.
    pub fn push(&self, upload: &Upload) -> Result<Pushed> {
        let manifest = bytes::Bytes::from(manifest(upload).to_bytes()?);
        within("its manifest", manifest.len(), MAX_MANIFEST_BYTES)?;
        for _ in 0..MAX_ROUNDS {
            let answer = self.send(&Method::POST, "/v1/push", |it| with_bytes(it, &manifest))?;
            if answer.status != StatusCode::ACCEPTED {
                return self.checked(upload, answer.json()?);
            }
            for id in answer.json::<Ids>()?.ids {
                let bytes = Layered(&upload.objects, &upload.withheld).get(id)?;
                within("one of its files", bytes.len(), MAX_UPLOAD_BYTES)?;
                let path = format!("/v1/uploads/{}/{id}", upload.entry.id);
                match self.send(&Method::PUT, &path, |request| with_bytes(request, &bytes)) {
                    Err(error) if error.code() == Some(Code::NotFound) => break,
                    sent => drop(sent?),
                }
            }
        }
        Err(HubError::WrongAnswer("it keeps asking for objects that it was sent"))
    }

    pub(super) fn checked(&self, upload: &Upload, pushed: Pushed) -> Result<Pushed> {
        let Pushed { id, index, receipt, .. } = &pushed;
        receipt.verify(self.trust()).map_err(HubError::Untrue)?;
        let expected = (upload.entry.id, upload.entry.attestation, *index);
        if (*id, receipt.leaf.attestation, receipt.index) != expected {
            return Err(HubError::WrongAnswer("its receipt is for another record"));
        }
        Ok(pushed)
    }
}

/// A firewall may refuse a body that has no type, or try to read it as a form.
pub(super) fn with_bytes(request: RequestBuilder, body: &bytes::Bytes) -> RequestBuilder {
    request.header(header::CONTENT_TYPE, "application/octet-stream").body(body.clone())
}

/// The hub would hang up in mid-request, which looks like a fault that will pass.
pub(super) fn within(what: &str, bytes: usize, limit: u64) -> Result<()> {
    let detail = || format!("{what} is past the limit of {limit} bytes");
    let refused = || HubError::Refused(Problem { code: Code::TooLarge, detail: detail() });
    if bytes as u64 > limit { Err(refused()) } else { Ok(()) }
}

fn manifest(upload: &Upload) -> Bundle {
    let (mut objects, mut withheld) = (upload.objects.clone(), upload.withheld.clone());
    let size: u64 = objects.sizes().chain(withheld.sizes()).map(|(_, size)| size).sum();
    let attestation = upload.entry.attestation;
    if size > SENT_WHOLE_BYTES as u64 {
        let nodes = nodes(&Layered(&objects, &withheld), upload.entry.id);
        let keep = |all: &mut Objects| all.retain(|id| id == attestation || nodes.contains(&id));
        keep(&mut objects);
        keep(&mut withheld);
    }
    Bundle { roots: vec![attestation], objects, withheld, ..Bundle::default() }
}

/// The nodes below `record`, withheld or not. An absent one is skipped: the hub must have it.
fn nodes(source: &impl Source, record: Id) -> std::collections::BTreeSet<Id> {
    let (mut found, mut waiting) = (std::collections::BTreeSet::new(), vec![record]);
    while let Some(id) = waiting.pop() {
        if found.insert(id)
            && let Ok(bytes) = source.get(id)
            && let Ok(node) = outline(&bytes)
        {
            let links = node.links.iter().filter(|link| !matches!(link, AnyLink::Blob(_)));
            waiting.extend(links.map(|link| link.id()));
        }
    }
    found
}
