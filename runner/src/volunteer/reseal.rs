//! When a bundle is signed again to fit its log.
//!
//! `run` and `seal` need no log, so they may not know whether a task's tests are hidden. And tests
//! can be hidden or revealed while a run goes on.

use benchproof_archive::Upload;
use benchproof_archive::hub::HubError;
use benchproof_archive::hub::wire::{Code, Pushed};
use benchproof_objects::Id;
use benchproof_rules::records::Body;
use benchproof_rules::{AttestationError, Ledger, Refusal};
use benchproof_signer::SecretKey;

use super::session::Session;

#[derive(Clone, Copy)]
enum Misfit {
    MustWithhold,
    MustPublish,
}

pub(super) struct Resealer<'a> {
    pub(super) key: Option<&'a SecretKey>,
    /// The user has agreed to publish what `--withhold` hid.
    pub(super) disclose: bool,
}

impl Misfit {
    fn on_hub(error: &HubError) -> Option<Self> {
        match error.code()? {
            Code::MustWithhold => Some(Self::MustWithhold),
            Code::MustPublish => Some(Self::MustPublish),
            _ => None,
        }
    }

    fn in_log(ledger: &Ledger, upload: &Upload) -> Option<Self> {
        let Body::Submission(submission) = &upload.entry.record.body else { return None };
        match ledger.check_hiding(submission).err()? {
            Refusal::MustWithhold(_) => Some(Self::MustWithhold),
            Refusal::MustPublish => Some(Self::MustPublish),
            _ => None,
        }
    }
}

impl Resealer<'_> {
    /// The form to append: one that the log has already, or else one that fits, if that is allowed.
    pub(super) fn for_log(
        &self,
        ledger: &Ledger,
        upload: Upload,
    ) -> Result<Upload, AttestationError> {
        let is_logged = |form: &Upload| ledger.position(form.entry.id).is_some();
        if is_logged(&upload) {
            return Ok(upload);
        }
        let other =
            match (self.other_forms(&upload).find(is_logged), Misfit::in_log(ledger, &upload)) {
                (None, Some(misfit)) => self.mended(&upload, misfit)?,
                (logged, _) => logged,
            };
        Ok(other.unwrap_or(upload))
    }

    /// `None` if another key signed it, or if its signer has not agreed.
    fn mended(&self, upload: &Upload, misfit: Misfit) -> Result<Option<Upload>, AttestationError> {
        // Only `go` answers a claim, and it withholds for no reason but hidden tests.
        let is_claimed =
            matches!(&upload.entry.record.body, Body::Submission(it) if it.claim.is_some());
        match (self.signer_of(upload), misfit) {
            (Some(key), Misfit::MustWithhold) => upload.clone().withholding(key).map(Some),
            (Some(key), Misfit::MustPublish) if self.disclose || is_claimed => {
                upload.clone().disclosing(key).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// What an earlier push may have logged in its place. One run must not enter twice.
    fn other_forms(&self, upload: &Upload) -> impl Iterator<Item = Upload> + use<> {
        let forms = |key| [upload.clone().withholding(key), upload.clone().disclosing(key)];
        let id = upload.entry.id;
        let all: Vec<_> = self.signer_of(upload).into_iter().flat_map(forms).flatten().collect();
        all.into_iter().filter(move |form| form.entry.id != id)
    }

    fn signer_of(&self, upload: &Upload) -> Option<&SecretKey> {
        self.key.filter(|key| key.public() == upload.entry.record.signer)
    }
}

impl Session {
    /// Sends a record that is in the outbox, resealed if that needs nobody's consent.
    pub(super) fn send_fitted(&self, id: Id) -> Result<Pushed, HubError> {
        let resealer = Resealer { key: self.key.as_ref(), disclose: false };
        let upload = self.outbox.upload(id)?;
        for form in resealer.other_forms(&upload) {
            match self.hub.record(form.entry.id) {
                Ok(_) => return self.send_instead(&upload, &form),
                Err(error) if error.is_passing() => return Err(error),
                Err(_) => {}
            }
        }
        self.outbox.send(&self.hub, id).or_else(|error| self.mend(&resealer, &upload, error))
    }

    /// Answers the hub's refusal of `upload` with a form that fits, if there may be one.
    pub(super) fn mend(
        &self,
        resealer: &Resealer,
        upload: &Upload,
        error: HubError,
    ) -> Result<Pushed, HubError> {
        let Some(misfit) = Misfit::on_hub(&error) else { return Err(error) };
        self.send_instead(upload, &resealer.mended(upload, misfit)?.ok_or(error)?)
    }

    /// The first form stays until the other has a receipt, since the run's folder knows only its id.
    fn send_instead(&self, first: &Upload, other: &Upload) -> Result<Pushed, HubError> {
        self.outbox.put(other)?;
        let sent = self.outbox.send(&self.hub, other.entry.id);
        match &sent {
            Ok(_) => self.outbox.forget(first.entry.id)?,
            Err(error) if error.is_passing() => self.outbox.put(first)?,
            Err(_) => {}
        }
        sent
    }
}
