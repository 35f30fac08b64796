//! Taking a signed record. A whole upload is checked without the archive's lock, so that checking
//! goes on while the batch before it is being synced.

use std::sync::Mutex;

use benchproof_archive::hub::wire::{Code, MAX_MANIFEST_BYTES, Pushed, UploadLimit};
use benchproof_archive::{Archive, Logged, Scanned, Upload};
use benchproof_objects::{AnyLink, Bundle, Error, FilesLimit, Id, Layered, Source, closure};
use benchproof_rules::records::{Body, Kind, Submission};
use benchproof_store::Store;

use super::commit::{Checked, receipted};
use super::github::GitHub;
use super::policy::{self, Sender};
use super::probation::Probation;
use super::staging::{Lacking, Staging};
use crate::problem::{Refused, Reply};
use crate::state::SharedArchive;

const MANIFEST_LIMIT: FilesLimit = FilesLimit { bytes: MAX_MANIFEST_BYTES, entries: 50_000 };
/// A volunteer's manifest unpacks to at most this many times its size, plus `FREE_UNPACKING`.
const MAX_UNPACKING: u64 = 100;
const FREE_UNPACKING: u64 = 2 << 20;

pub(crate) struct Intake {
    pub(crate) staging: Staging,
    pub(crate) probation: Probation,
    pub(crate) github: GitHub,
    /// Held while a manifest is unpacked beyond `MAX_UNPACKING`, to see who signed it.
    pub(crate) unpacking: Mutex<()>,
}

pub(crate) enum Received {
    /// It is ready to be committed.
    Whole(Box<Checked>),
    Lacks(Vec<Id>),
    /// It is in the log already.
    Known(Box<Pushed>),
}

impl Intake {
    /// `standing` is that of the upload, if it has been asked for already.
    pub(crate) fn receive(
        &self,
        shared: &SharedArchive,
        upload: Upload,
        standing: Option<Standing>,
    ) -> Reply<Received> {
        let id = upload.entry.id;
        let received = match standing {
            Some(standing) => self.check_files(shared, upload, standing),
            None => self.check(shared, upload),
        };
        if received.as_ref().is_err_and(Refused::is_for_good) {
            self.staging.discard(id);
        }
        received
    }

    /// Keeps a blob that a push was asked for.
    pub(crate) fn stage(
        &self,
        shared: &SharedArchive,
        (record, object): (Id, Id),
        bytes: &[u8],
    ) -> Reply<()> {
        let _room = match self.staging.awaiting(record, object)?.0 {
            Sender::Vouched => None,
            Sender::OnProbation(_) => {
                let (size, staged) = (bytes.len() as u64, self.staging.probation_bytes(None));
                Some(self.probation.reserve(shared, Kind::Submission, size, staged)?)
            }
        };
        self.staging.accept(record, object, bytes)
    }

    pub(crate) fn unpack(&self, shared: &SharedArchive, body: &[u8]) -> Reply<Upload> {
        let bytes = MAX_MANIFEST_BYTES.min(FREE_UNPACKING + MAX_UNPACKING * body.len() as u64);
        match Bundle::read_within(body, FilesLimit { bytes, ..MANIFEST_LIMIT }) {
            Err(Error::PastLimit { .. }) if bytes < MAX_MANIFEST_BYTES => {}
            bundle => return Ok(Upload::from_bundle(bundle?)?),
        }
        // An operator's import can be that repetitive.
        let _alone = self.unpacking.try_lock().map_err(|_| {
            Refused::new(Code::Unavailable, "the hub is busy with another large manifest")
        })?;
        let upload = Upload::from_bundle(Bundle::read_within(body, MANIFEST_LIMIT)?)?;
        let record = &upload.entry.record;
        if Sender::can_be_on_probation(record.body.kind()) {
            return Err(Refused::past_limit("what a manifest of this size unpacks to", bytes));
        }
        shared.read().ledger().check_signer(record.body.kind(), record.signer)?;
        Ok(upload)
    }

    /// For a record from the gateway too, which is always whole.
    pub(crate) fn check(&self, shared: &SharedArchive, upload: Upload) -> Reply<Received> {
        let ask = || Standing::of(&shared.read(), &upload);
        let standing = ask().or_else(|_| shared.catch_up().and_then(|()| ask()))?;
        self.check_files(shared, upload, standing)
    }

    fn check_files(
        &self,
        shared: &SharedArchive,
        mut upload: Upload,
        standing: Standing,
    ) -> Reply<Received> {
        let (id, kind, store) = (upload.entry.id, upload.entry.record.body.kind(), shared.store());
        let (sender, submission) = match standing {
            Standing::New(sender, submission) => (sender, submission.map(|it| *it)),
            // Storing its objects again heals any that are damaged or lost.
            Standing::Known(_) if brings_all(&upload) => {
                let scanned = Scanned::new(upload, store)?;
                return Ok(Received::Whole(
                    Checked { scanned, is_first: false, room: None }.into(),
                ));
            }
            Standing::Known(pushed) => return Ok(Received::Known(pushed)),
        };
        let is_first = sender == Sender::Vouched;
        let _turn = if is_first { None } else { self.probation.turn(kind)? };
        let measure = |upload: &Upload| {
            submission
                .as_ref()
                .map_or(Ok(0), |(it, limit)| policy::sent_bytes(store, upload, it, *limit))
        };
        let mut bytes = measure(&upload)?;
        let mut lacking = lacking(store, &upload)?;
        if !lacking.is_empty() {
            let archive = shared.read();
            lacking.public.retain(|id| !archive.ledger().removed().contains(id));
            drop(archive);
            let limit = submission.as_ref().map_or(sender.limit(None), |(_, limit)| *limit);
            let ids = self.staging.complete(&mut upload, &lacking, sender, limit.in_all)?;
            if !ids.is_empty() {
                return Ok(Received::Lacks(ids));
            }
            bytes = measure(&upload)?;
        }
        let reserve = || {
            let staged = self.staging.probation_bytes(Some(id));
            self.probation.reserve(shared, kind, bytes + upload.entry.size as u64, staged)
        };
        let room = (!is_first).then(reserve).transpose()?;
        let mut scanned = Scanned::new(upload, store)?;
        if is_first {
            scanned.store_deferred(store)?;
        }
        let record = &scanned.upload().entry.record;
        if let Body::Profile(profile) = &record.body {
            self.github.check(shared, record.signer, profile)?;
        }
        Ok(Received::Whole(Checked { scanned, is_first, room }.into()))
    }
}

/// All that the ledger has to say before an upload's files are read.
pub(crate) enum Standing {
    /// For a submission, with its volunteer's own part and the limit on that.
    New(Sender, Option<Box<(Submission, UploadLimit)>>),
    Known(Box<Pushed>),
}

impl Standing {
    pub(crate) fn of(archive: &Archive, upload: &Upload) -> Reply<Self> {
        let (ledger, id) = (archive.ledger(), upload.entry.id);
        if let Some(index) = ledger.position(id) {
            return Ok(Self::Known(receipted(archive, Logged { id, index, new: false })?.into()));
        }
        let sender = policy::check(ledger, &upload.entry.record)?;
        let Body::Submission(it) = &upload.entry.record.body else {
            return Ok(Self::New(sender, None));
        };
        let limit = sender.limit(policy::cap_mb(ledger, it));
        Ok(Self::New(sender, Some((policy::own_part(ledger, it), limit).into())))
    }
}

/// Anyone can replay a record, and the hub must not read its files for one who has not sent them.
fn brings_all(upload: &Upload) -> bool {
    let linked = closure(&upload.objects, upload.entry.links.iter().copied());
    linked.is_ok_and(|linked| {
        let openings = linked.withheld.iter().copied().map(AnyLink::Node);
        let hidden = closure(&upload.withheld, openings);
        linked.blobs.iter().all(|id| upload.objects.get(*id).is_ok())
            && hidden.is_ok_and(|it| it.blobs.iter().all(|id| upload.withheld.get(*id).is_ok()))
    })
}

fn lacking(store: &Store, upload: &Upload) -> Reply<Lacking> {
    let public = Layered(&upload.objects, store);
    let linked = closure(&public, upload.entry.links.iter().copied())?;
    let mut lacking = Lacking::default();
    for id in linked.blobs {
        lacking.public.extend((!public.contains(id)?).then_some(id));
    }
    // The private area is not asked: its answer would confirm a guess at withheld content.
    let is_brought = |id: &Id| upload.withheld.size(*id).is_ok();
    let openings = linked.withheld.into_iter().filter(is_brought).map(AnyLink::Node);
    lacking.withheld = closure(&upload.withheld, openings)?.blobs;
    lacking.withheld.retain(|id| !is_brought(id));
    Ok(lacking)
}
