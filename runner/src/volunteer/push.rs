//! Puts bundles into a log: a store's, or a hub's.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use benchproof_archive::hub::wire::Pushed;
use benchproof_archive::{Archive, ArchiveError, Logged, Upload};
use benchproof_objects::Id;
use benchproof_rules::records::SubmissionId;
use benchproof_rules::{Ledger, Standing};
use benchproof_signer::SecretKey;

use super::error::{Error, Result};
use super::notice::{NoSample, Notice, Notify};
use super::reseal::Resealer;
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
    /// Signs its own submissions again, if they withhold too little or too much.
    pub key: Option<SecretKey>,
    /// Publishes what `--withhold` hid, where the log requires that.
    pub disclose: bool,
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
        let prepare = |(path, upload): (&PathBuf, Upload)| {
            self.resealer().for_log(archive.ledger(), upload).map_err(Error::in_file(path))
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
            let (ledger, name) = (archive.ledger(), path.display());
            if ledger
                .submission(SubmissionId::new(logged.id))
                .is_some_and(|it| !ledger.is_vouched(it))
            {
                (self.notify)(Notice::LoggedOnProbation(&name));
            }
            self.after_receipt(id, &name, no_sample(ledger, logged.id));
        }
        let with_receipt = |Logged { id, index, new }| {
            Ok(Pushed { id, index, new, receipt: archive.log().receipt(index)? })
        };
        logged.into_iter().map(with_receipt).collect()
    }

    fn send(&self, session: &Session, upload: Upload) -> Result<Pushed> {
        let sent = session.send(&upload).or_else(|error| match self.disclose {
            true => session.mend(&self.resealer(), &upload, error),
            false => Err(error),
        });
        let pushed = sent.map_err(Error::of_sending)?;
        let latest = session.hub.results(upload.entry.record.signer, 1).into_iter();
        let mut rows = latest.flat_map(|results| results.submissions);
        let standing = rows.find(|it| it.id.id() == pushed.id).map(|it| it.standing);
        let name = pushed.id.short();
        if standing.as_deref() == Some(Standing::Probation.name()) {
            (self.notify)(Notice::LoggedOnProbation(&name));
        }
        let is_unlike = standing.as_deref() == Some(Standing::NotComparable.name());
        self.after_receipt(
            upload.entry.id,
            &name,
            is_unlike.then_some(NoSample::UnclaimedOrUnlike),
        );
        Ok(pushed)
    }

    fn resealer(&self) -> Resealer<'_> {
        Resealer { key: self.key.as_ref(), disclose: self.disclose }
    }

    /// `id` is the one in the bundle: resealing changes it, and the run's folder has the first.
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
