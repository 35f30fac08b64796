//! The hub that the user is logged in to, and what this machine keeps about it.
//!
//! ```text
//! hubs/LOG/outbox/      signed work, until a public copy holds it
//! hubs/LOG/replica/     the log, for commands that read it
//! ```
//!
//! Each log has its own folder, so work that waits for one hub is never sent to another.

use std::fs::File;
use std::path::{Path, PathBuf};

use benchproof_archive::hub::wire::{Code, Pushed};
use benchproof_archive::hub::{Client, HubError, Outbox, Sent};
use benchproof_archive::{Archive, Upload};
use benchproof_objects::{Bundle, Id};
use benchproof_rules::Label;
use benchproof_rules::records::{Profile, SubmissionId};
use benchproof_signer::SecretKey;
use benchproof_store::{Store, read_bundle};
use serde::Serialize;

use super::error::{Error, Result};
use super::login::Login;
use super::notice::{Notice, Notify};
use crate::{Destination, Machine, RunState, Runs, Sealed};

pub struct Session {
    pub hub: Client,
    pub outbox: Outbox,
    pub(super) key: Option<SecretKey>,
    replica: PathBuf,
    runs: Runs,
}

/// What a volunteer is called in public.
#[derive(Clone, Debug, Serialize)]
pub struct Names {
    pub nickname: Option<Label>,
    pub github: Option<Label>,
}

/// `None` leaves a name as it is.
pub struct NewNames {
    pub nickname: Option<Label>,
    pub github: Option<Option<Label>>,
}

impl Session {
    /// `key` is needed for a grader's requests, and to reseal its bundles. Nothing is sent yet.
    pub fn new(machine: &Machine, login: Login, key: Option<SecretKey>) -> Result<Self> {
        let log = Id::of(login.trust.to_string().as_bytes()).short();
        let folder = machine.home.join("hubs").join(log);
        Ok(Self {
            hub: Client::new(&login.url, login.trust, key.clone())?,
            key,
            outbox: Outbox::new(folder.join("outbox")),
            replica: folder.join("replica"),
            runs: Runs::of(machine),
        })
    }

    /// The hub's log, brought up to date. What is appended to it goes to the hub.
    pub fn replica(&self) -> Result<Archive, HubError> {
        self.hub.replica(&self.replica)
    }

    /// It may not exist yet.
    pub fn replica_folder(&self) -> &std::path::Path {
        &self.replica
    }

    /// The replica's objects alone.
    pub fn replica_store(&self) -> Result<Store, HubError> {
        self.hub.replica_store(&self.replica)
    }

    /// Signs nothing if nothing changes.
    pub fn rename(&self, key: &SecretKey, names: NewNames) -> Result<Names> {
        let known = self.hub.volunteer(key.public())?;
        let old = Profile { nickname: known.nickname, github: known.github, relayed_for: None };
        let new = Profile {
            nickname: names.nickname.or_else(|| old.nickname.clone()),
            github: names.github.unwrap_or_else(|| old.github.clone()),
            relayed_for: None,
        };
        if new != old {
            self.hub.say(key, new.clone()).map_err(|error| match error.code() {
                Some(Code::GithubNotLinked) => Error::GithubNotLinked(error),
                _ => error.into(),
            })?;
        }
        Ok(Names { nickname: new.nickname, github: new.github })
    }

    /// Sends what waits in the outbox. It stops at a fault that the rest would meet too.
    pub fn send_waiting(&self, notify: Notify) -> Result<()> {
        self.gather(notify)?;
        for waiting in self.outbox.list()?.iter().filter(|it| matches!(it.sent, Sent::NotYet)) {
            match self.deliver(waiting.id) {
                Ok(pushed) => notify(Notice::Sent(&pushed)),
                Err(error) => {
                    notify(Notice::NotSent(waiting.id, &error));
                    // A proxy may hang up on one large record, and let the others through.
                    if error.is_passing() && (error.code().is_some() || self.hub.about().is_err()) {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    /// Goes through the outbox, so that nothing is lost if it fails.
    pub(super) fn send(&self, upload: &Upload) -> Result<Pushed, HubError> {
        self.outbox.put(upload)?;
        self.deliver(upload.entry.id)
    }

    pub(super) fn submit(&self, sealed: &Sealed) -> Result<Pushed> {
        self.send(&upload_of(sealed.bundle.clone(), Some(&self.runs))?).map_err(Error::of_sending)
    }

    pub(super) fn is_hub_of(&self, destination: &Destination) -> bool {
        destination.origin.as_deref() == Some(self.hub.origin())
    }

    /// Puts in the outbox the claimed runs whose process ended between signing and sending.
    fn gather(&self, notify: Notify) -> Result<()> {
        let kept = self.outbox.list()?;
        for run in self.runs.list()? {
            if let Some(path) = run.bundle()
                && run.state == RunState::Signed
                && self.is_hub_of(&run.plan.destination)
                && kept.iter().all(|it| Some(SubmissionId::new(it.id)) != run.submission)
                && let Err(error) = read_upload(&path, Some(&self.runs))
                    .and_then(|upload| self.outbox.put(&upload).map_err(Error::in_file(&path)))
            {
                notify(Notice::NotGathered(&error));
            }
        }
        Ok(())
    }

    fn deliver(&self, id: Id) -> Result<Pushed, HubError> {
        let pushed = self.send_fitted(id)?;
        // If this fails, `go` finds the run unsent, and its push gives the same entry.
        drop(self.runs.after_receipt(SubmissionId::new(id)));
        Ok(pushed)
    }
}

/// Reads a bundle. If it came from one of `runs`, its artifacts must be those in that run's folder.
pub(super) fn read_upload(path: &Path, runs: Option<&Runs>) -> Result<Upload> {
    let read = || upload_of(read_bundle(File::open(path)?)?, runs);
    read().map_err(Error::in_file(path))
}

fn upload_of(bundle: Bundle, runs: Option<&Runs>) -> Result<Upload> {
    runs.map(|runs| runs.before_upload(&bundle)).transpose()?;
    Ok(Upload::from_bundle(bundle)?)
}
