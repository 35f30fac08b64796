//! Taking a signed record. A whole upload is checked without the archive's lock, so that checking
//! goes on while the batch before it is being synced.

use benchproof_archive::hub::wire::{MAX_MANIFEST_BYTES, Pushed};
use benchproof_archive::{Logged, Scanned, Upload};
use benchproof_objects::{AnyLink, Bundle, FilesLimit, Id, Layered, Source, closure};
use benchproof_rules::records::Body;
use benchproof_store::Store;

use super::commit::receipted;
use super::github::GitHub;
use super::staging::{Lacking, Staging};
use crate::problem::Reply;
use crate::state::SharedArchive;

const MANIFEST_LIMIT: FilesLimit = FilesLimit { bytes: MAX_MANIFEST_BYTES, entries: 50_000 };

pub(crate) struct Intake {
    pub(crate) staging: Staging,
    pub(crate) github: GitHub,
}

pub(crate) enum Received {
    /// It is ready to be committed.
    Whole(Box<Scanned>),
    Lacks(Vec<Id>),
    /// It is in the log already.
    Known(Box<Pushed>),
}

impl Intake {
    pub(crate) fn receive(&self, shared: &SharedArchive, body: &[u8]) -> Reply<Received> {
        let mut upload = Upload::from_bundle(Bundle::read_within(body, MANIFEST_LIMIT)?)?;
        let mut lacking = lacking(shared.store(), &upload)?;
        if !lacking.is_empty() {
            let archive = shared.read();
            let (ledger, id, record) = (archive.ledger(), upload.entry.id, &upload.entry.record);
            if let Some(index) = ledger.position(id) {
                let pushed = receipted(&archive, Logged { id, index, new: false })?;
                return Ok(Received::Known(pushed.into()));
            }
            // No disk is spent on a key that could not sign it.
            ledger.check_signer(record.body.kind(), record.signer)?;
            lacking.public.retain(|id| !ledger.removed().contains(id));
            drop(archive);
            let ids = self.staging.complete(&mut upload, &lacking)?;
            if !ids.is_empty() {
                return Ok(Received::Lacks(ids));
            }
        }
        let id = upload.entry.id;
        let scanned =
            Scanned::new(upload, shared.store()).inspect_err(|_| self.staging.discard(id))?;
        let record = &scanned.upload().entry.record;
        if let Body::Profile(profile) = &record.body {
            self.github.check(shared, record.signer, profile)?;
        }
        Ok(Received::Whole(scanned.into()))
    }
}

fn lacking(store: &Store, upload: &Upload) -> Reply<Lacking> {
    let public = Layered(&upload.objects, store);
    let linked = closure(&public, upload.entry.links.iter().copied())?;
    let mut lacking = Lacking::default();
    for id in linked.blobs {
        lacking.public.extend((!public.contains(id)?).then_some(id));
    }
    // The private area is not asked: its answer would confirm a guess at withheld content.
    let is_brought = |id: &Id| upload.withheld.get(*id).is_ok();
    let openings = linked.withheld.into_iter().filter(is_brought).map(AnyLink::Node);
    lacking.withheld = closure(&upload.withheld, openings)?.blobs;
    lacking.withheld.retain(|id| !is_brought(id));
    Ok(lacking)
}
