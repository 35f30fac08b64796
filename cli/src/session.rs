//! The hub that the user is logged in to, and what this machine keeps about it.
//!
//! ```text
//! hub.json              its address and pinned log key
//! hubs/LOG/outbox/      signed work, until a public copy holds it
//! hubs/LOG/replica/     the log, for commands that read it
//! ```
//!
//! Each log has its own folder, so work that waits for one hub is never sent to another.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use benchproof_archive::Upload;
use benchproof_archive::hub::wire::{HeldClaim, Pushed};
use benchproof_archive::hub::{Client, HubError, Outbox, Sent};
use benchproof_objects::{Bundle, Id};
use benchproof_rules::records::{Start, SubmissionId};
use benchproof_runner::{RunState, Runs, Sealed};
use benchproof_signer::{SecretKey, VerifierKey};
use benchproof_store::durable;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::failure::{About, Failure, Result};
use crate::running::machine;

const FILE: &str = "hub.json";

#[derive(Serialize, Deserialize)]
pub(crate) struct Login {
    pub(crate) url: String,
    pub(crate) trust: VerifierKey,
}

impl Login {
    pub(crate) fn read(home: &Path) -> Result<Option<Self>> {
        let path = home.join(FILE);
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            bytes => serde_json::from_slice(&bytes.about(path.display())?).about(path.display()),
        }
    }

    pub(crate) fn write(&self, home: &Path) -> Result {
        durable::create_folder(home)?;
        Ok(durable::write(&home.join(FILE), &serde_json::to_vec_pretty(self)?)?)
    }

    pub(crate) fn remove(home: &Path) -> Result {
        let path = home.join(FILE);
        fs::remove_file(&path).about(path.display())
    }
}

pub(crate) struct Session {
    pub(crate) hub: Client,
    pub(crate) outbox: Outbox,
    pub(crate) folder: PathBuf,
    runs: Runs,
}

pub(crate) fn unsent(error: HubError) -> Failure {
    match error.is_passing() {
        true => Failure::from(error).hint("it is in your outbox, and `status` or `go` sends it"),
        false => error.into(),
    }
}

impl Session {
    pub(crate) fn if_logged_in(context: &Context) -> Result<Option<Self>> {
        let Ok(home) = context.home() else { return Ok(None) };
        let Some(Login { url, trust }) = Login::read(home)? else { return Ok(None) };
        let folder = home.join("hubs").join(Id::of(trust.to_string().as_bytes()).short());
        let hub = Client::new(&url, trust, context.key().ok())?;
        let (outbox, runs) = (Outbox::new(folder.join("outbox")), Runs::of(&machine(context)?));
        Ok(Some(Self { hub, outbox, folder, runs }))
    }

    /// For a volunteer's command. It first sends what is waiting in the outbox.
    pub(crate) fn start(context: &Context) -> Result<Self> {
        let session = Self::if_logged_in(context)?.ok_or_else(|| {
            Failure::input("you are not logged in to a hub").hint("run `benchproof login URL`")
        })?;
        session.retry(context)?;
        Ok(session)
    }

    pub(crate) fn replica_path(&self) -> PathBuf {
        self.folder.join("replica")
    }

    /// Through the outbox, so that nothing is lost if it fails.
    pub(crate) fn send(&self, upload: &Upload) -> std::result::Result<Pushed, HubError> {
        self.outbox.put(upload)?;
        self.deliver(upload.entry.id)
    }

    pub(crate) fn submit(&self, sealed: &Sealed) -> Result<Pushed> {
        self.send(&self.upload_of(sealed.bundle.clone())?).map_err(unsent)
    }

    pub(crate) fn start_run(
        &self,
        key: &SecretKey,
        lease: &HeldClaim,
    ) -> std::result::Result<(), HubError> {
        self.hub.say(key, Start { claim: lease.claim, earlier_starts: lease.starts }).map(drop)
    }

    fn upload_of(&self, bundle: Bundle) -> Result<Upload> {
        self.runs.before_upload(&bundle)?;
        Ok(Upload::from_bundle(bundle)?)
    }

    /// Claimed runs that were signed, but whose process ended before they reached the outbox.
    fn gather(&self, context: &Context) -> Result {
        let letters = self.outbox.letters()?;
        for run in self.runs.list()? {
            if let Some(path) = run.bundle()
                && run.state == RunState::Signed
                && run.plan.destination.origin.as_deref() == Some(self.hub.origin())
                && letters.iter().all(|letter| Some(SubmissionId::new(letter.id)) != run.submission)
            {
                let put = || -> Result {
                    let upload = self.upload_of(Bundle::read(&fs::read(&path)?[..])?)?;
                    Ok(self.outbox.put(&upload)?)
                };
                put().about(path.display()).unwrap_or_else(|it| context.ui.warn(it.message));
            }
        }
        Ok(())
    }

    /// Stops at the first fault that will pass, since the rest would meet it too.
    pub(crate) fn retry(&self, context: &Context) -> Result {
        self.gather(context)?;
        let letters = self.outbox.letters()?;
        for letter in letters.iter().filter(|letter| matches!(letter.sent, Sent::NotYet)) {
            let id = letter.id.short();
            match self.deliver(letter.id) {
                Ok(pushed) => context.ui.note(format!("Sent {id}, now entry {}", pushed.index)),
                Err(error) => {
                    let will_pass = error.is_passing();
                    context.ui.warn(format!("{id} is not sent: {}", Failure::from(error).message));
                    if will_pass {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    fn deliver(&self, id: Id) -> std::result::Result<Pushed, HubError> {
        let pushed = self.outbox.send(&self.hub, id)?;
        // If this fails, `go` finds the run unsent, and its push gives the same entry.
        drop(self.runs.after_receipt(SubmissionId::new(id)));
        Ok(pushed)
    }
}
