//! Puts bundles into a log: a store's, or a hub's.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use benchproof_archive::hub::wire::{Code, Pushed};
use benchproof_archive::{Archive, ArchiveError, Logged, Upload};
use benchproof_objects::Id;
use benchproof_rules::records::{Body, SubmissionId};
use benchproof_rules::{Ledger, Refusal};
use benchproof_signer::SecretKey;

use super::error::{Error, Result};
use super::notice::{NoSample, Notice, Notify};
use super::session::{Session, read_upload};
use crate::Runs;
use crate::machine::unix_now;

pub enum PushTarget<'a> {
    /// Takes all the bundles, or none.
    Store(&'a mut Archive),
    /// Takes each by itself.
    Hub(&'a Session),
}

pub struct Pusher<'a> {
    /// Signs its own submissions again, if their evidence must be withheld.
    pub key: Option<SecretKey>,
    /// The runs that the bundles may have come from.
    pub runs: Option<Runs>,
    pub notify: Notify<'a>,
}

impl Pusher<'_> {
    /// Gives a result for each file, in order. A file that cannot be read stops them all.
    pub fn push(&self, target: PushTarget, files: &[PathBuf]) -> Result<Vec<Result<Pushed>>> {
        let read = |path: &PathBuf| read_upload(path, self.runs.as_ref());
        let uploads = files.iter().map(read).collect::<Result<Vec<_>>>()?;
        match target {
            PushTarget::Store(archive) => {
                Ok(self.append_all(archive, files, uploads)?.into_iter().map(Ok).collect())
            }
            PushTarget::Hub(session) => {
                session.send_waiting(self.notify)?;
                let send = |(path, upload): (&PathBuf, _)| {
                    self.send(session, upload).map_err(Error::in_file(path))
                };
                Ok(files.iter().zip(uploads).map(send).collect())
            }
        }
    }

    fn append_all(
        &self,
        archive: &mut Archive,
        files: &[PathBuf],
        uploads: Vec<Upload>,
    ) -> Result<Vec<Pushed>> {
        let ids: Vec<Id> = uploads.iter().map(|upload| upload.entry.id).collect();
        let prepare = |(path, upload): (&PathBuf, Upload)| match &upload.entry.record.body {
            Body::Submission(it)
                if matches!(archive.ledger().check_hiding(it), Err(Refusal::MustWithhold(_))) =>
            {
                Ok(self.withheld(&upload).map_err(Error::in_file(path))?.unwrap_or(upload))
            }
            _ => Ok(upload),
        };
        let uploads = files.iter().zip(uploads).map(prepare).collect::<Result<_>>()?;
        let logged =
            archive.append_all(uploads, unix_now()).map_err(|error| {
                match rejected_file(&error, files) {
                    Some(path) => Error::in_file(path)(error),
                    None => error.into(),
                }
            })?;
        for ((path, id), logged) in files.iter().zip(ids).zip(&logged) {
            self.after_receipt(id, &path.display(), no_sample(archive.ledger(), logged.id));
        }
        let with_receipt = |Logged { id, index, new }| {
            Ok(Pushed { id, index, new, receipt: archive.log().receipt(index)? })
        };
        logged.into_iter().map(with_receipt).collect()
    }

    fn send(&self, session: &Session, upload: Upload) -> Result<Pushed> {
        let mut sent = session.send(&upload);
        if sent.as_ref().is_err_and(|error| error.code() == Some(Code::MustWithhold))
            && let Some(withheld) = self.withheld(&upload)?
        {
            session.outbox.forget(upload.entry.id)?;
            sent = session.send(&withheld);
        }
        let pushed = sent.map_err(Error::of_sending)?;
        let latest = session.hub.results(upload.entry.record.signer, 1).into_iter();
        let no_sample = latest
            .flat_map(|results| results.submissions)
            .any(|it| it.id.id() == pushed.id && it.standing == "not_comparable")
            .then_some(NoSample::UnclaimedOrUnlike);
        self.after_receipt(upload.entry.id, &pushed.id.short(), no_sample);
        Ok(pushed)
    }

    /// `run` and `seal` need no log, so they may not have known that the tests are hidden.
    /// `None` if another key signed it.
    fn withheld(&self, upload: &Upload) -> Result<Option<Upload>> {
        let key = self.key.as_ref().filter(|key| key.public() == upload.entry.record.signer);
        Ok(key.map(|key| upload.clone().withholding(key)).transpose()?)
    }

    /// `id` is the one in the bundle: withholding changes it, and the run's folder has the first.
    fn after_receipt(&self, id: Id, name: &dyn Display, no_sample: Option<NoSample>) {
        if let Some(runs) = &self.runs {
            // If this fails, the run's folder is only kept for longer.
            drop(runs.after_receipt(SubmissionId::new(id)));
        }
        if let Some(reason) = no_sample {
            (self.notify)(Notice::WillNotCount(name, reason));
        }
    }
}

fn rejected_file<'a>(error: &ArchiveError, files: &'a [PathBuf]) -> Option<&'a Path> {
    let ArchiveError::Rejected { position, .. } = error else { return None };
    files.get(*position).map(PathBuf::as_path)
}

fn no_sample(ledger: &Ledger, id: Id) -> Option<NoSample> {
    let submission = ledger.submission(SubmissionId::new(id))?;
    Some(match ledger.runs_of(submission).next() {
        _ if submission.ending.is_invalid() => NoSample::Invalid(submission.ending),
        None => NoSample::TaskGone,
        Some(run) if run.comparable => return None,
        Some(run) if run.benchmark.claims_required && ledger.claim_of(submission).is_none() => {
            NoSample::Unclaimed
        }
        Some(_) => NoSample::Unlike,
    })
}
