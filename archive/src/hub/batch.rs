//! Pushing records that are logged all or not at all: first their attestations, then the objects
//! that the hub asks for, in pieces, then the attestations again.

use std::collections::BTreeSet;

use benchproof_objects::{AnyLink, Bundle, Error, Id, Objects, Source, outline};
use reqwest::{Method, StatusCode};

use super::push::{MAX_ROUNDS, SENT_WHOLE_BYTES, with_bytes, within};
use super::wire::{
    Code, MAX_BATCH_RECORDS, MAX_MANIFEST_BYTES, MAX_UPLOAD_BYTES, Problem, Pushed, PushedAll,
    Wants,
};
use super::{Client, HubError, Result};
use crate::Upload;

/// Of objects in one request. It shrinks while something in front of the hub refuses that much.
const PIECE_BYTES: usize = 8 << 20;
/// What a bundle spends on each object, once it is compressed.
const WRAPPING_BYTES: usize = 64;

/// All that a batch's uploads bring.
#[derive(Default)]
struct Cargo {
    public: Objects,
    withheld: Objects,
}

impl Client {
    /// Returns with a receipt for each. A volunteer's records cannot go this way.
    pub fn push_all(&self, uploads: &[Upload]) -> Result<Vec<Pushed>> {
        if uploads.len() > MAX_BATCH_RECORDS {
            let detail = format!("at most {MAX_BATCH_RECORDS} records can be logged at once");
            return Err(HubError::Refused(Problem { code: Code::TooLarge, detail }));
        }
        let Some(first) = uploads.first() else { return Ok(Vec::new()) };
        let mut cargo = Cargo::default();
        for upload in uploads {
            cargo.public.merge(upload.objects.clone());
            cargo.withheld.merge(upload.withheld.clone());
        }
        let manifest = cargo.manifest(first.entry.id, uploads)?;
        within("its manifest", size(&manifest.objects), MAX_MANIFEST_BYTES)?;
        let (manifest, mut piece_bytes) = (bytes::Bytes::from(manifest.to_bytes()?), PIECE_BYTES);
        for _ in 0..MAX_ROUNDS {
            let answer = self.send(&Method::POST, "/v1/batches", |it| with_bytes(it, &manifest))?;
            if answer.status == StatusCode::ACCEPTED {
                self.supply(answer.json()?, &cargo, &mut piece_bytes)?;
                continue;
            }
            let PushedAll { entries } = answer.json()?;
            if entries.len() != uploads.len() {
                return Err(HubError::WrongAnswer("it gives no receipt for some of the records"));
            }
            let checked = |(upload, pushed)| self.checked(upload, pushed);
            return uploads.iter().zip(entries).map(checked).collect();
        }
        Err(HubError::WrongAnswer("it keeps asking for objects that it was sent"))
    }

    /// Ends when the hub wants nothing more, or has forgotten the batch.
    fn supply(&self, mut wants: Wants, cargo: &Cargo, piece_bytes: &mut usize) -> Result<()> {
        let path = format!("/v1/batches/{}", wants.batch);
        // An object may be wanted as a blob and as a node, in each area.
        let mut allowance = 2 * (cargo.public.sizes().count() + cargo.withheld.sizes().count());
        while !(wants.public.is_empty() && wants.withheld.is_empty()) {
            let piece = cargo.piece(&wants, *piece_bytes)?;
            let count = piece.objects.iter().len() + piece.withheld.iter().len();
            let body = bytes::Bytes::from(piece.to_bytes()?);
            wants = match self.send(&Method::PUT, &path, |request| with_bytes(request, &body)) {
                Err(error) if error.code() == Some(Code::NotFound) => break,
                Err(error) if count > 1 && error.may_be_for_size(body.len()) => {
                    *piece_bytes = (size(&piece.objects) + size(&piece.withheld)) / 2;
                    continue;
                }
                answer => answer?.json()?,
            };
            let Some(left) = allowance.checked_sub(count) else { break };
            allowance = left;
        }
        Ok(())
    }
}

impl Cargo {
    /// The first record shows that the hub may spend room on the rest. The openings show which
    /// withheld trees come along.
    fn manifest(&self, first: Id, uploads: &[Upload]) -> Result<Bundle> {
        let roots: Vec<Id> = uploads.iter().map(|upload| upload.entry.attestation).collect();
        let mut manifest = Bundle { roots: roots.clone(), ..Bundle::default() };
        if size(&self.public) <= SENT_WHOLE_BYTES {
            manifest.objects = self.public.clone();
        }
        manifest.objects.copy(&self.public, roots.into_iter().chain([first]))?;
        if !self.withheld.is_empty() {
            manifest.withheld.copy(&self.withheld, self.openings(uploads))?;
        }
        Ok(manifest)
    }

    fn openings(&self, uploads: &[Upload]) -> BTreeSet<Id> {
        let mut waiting: Vec<_> = uploads.iter().map(|it| AnyLink::Node(it.entry.id)).collect();
        let (mut seen, mut openings) = (BTreeSet::new(), BTreeSet::new());
        while let Some(link) = waiting.pop() {
            match link {
                AnyLink::Withheld(id) if self.withheld.size(id).is_ok() => {
                    openings.insert(id);
                }
                AnyLink::Node(id) if seen.insert(id) => {
                    let node = self.public.get(id).unwrap_or_default();
                    waiting.extend(outline(&node).into_iter().flat_map(|node| node.links));
                }
                _ => {}
            }
        }
        openings
    }

    /// As many of the wanted objects as fit, and at least one.
    fn piece(&self, wants: &Wants, most_bytes: usize) -> Result<Bundle> {
        let (mut piece, mut total) = (Bundle::default(), 0);
        for (ids, from, to) in [
            (&wants.public, &self.public, &mut piece.objects),
            (&wants.withheld, &self.withheld, &mut piece.withheld),
        ] {
            for id in ids {
                let bytes = from.get(*id).map_err(incomplete)?;
                within("one of its files", bytes.len(), MAX_UPLOAD_BYTES)?;
                let cost = bytes.len() + WRAPPING_BYTES;
                if total == 0 || total + cost <= most_bytes {
                    total += cost;
                    to.put_blob(bytes);
                }
            }
        }
        Ok(piece)
    }
}

fn incomplete(error: Error) -> HubError {
    crate::Rejection::Incomplete(error).into()
}

fn size(objects: &Objects) -> usize {
    objects.sizes().map(|(_, size)| size as usize + WRAPPING_BYTES).sum()
}
