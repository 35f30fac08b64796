//! Signed work on its way to a hub. Nothing leaves here before a public copy holds it.
//!
//! | File | Says |
//! |---|---|
//! | `ID.bundle` | The record, as it is sent |
//! | `ID.receipt` | The hub has logged it |
//! | `ID.refused` | A final refusal, by the hub or its proxy. The bundle is not sent again unless asked |

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use benchproof_objects::{Bundle, Id};
use benchproof_signer::Receipt;
use benchproof_store::{durable, read_bundle, write_bundle};

use super::wire::Pushed;
use super::{Client, HubError, Result};
use crate::Upload;

const BUNDLE: &str = "bundle";
const RECEIPT: &str = "receipt";
const REFUSED: &str = "refused";

#[derive(Clone, Debug)]
pub struct Outbox(PathBuf);

/// A record in the outbox.
#[derive(Clone, Debug)]
pub struct Outgoing {
    pub id: Id,
    pub bundle: PathBuf,
    pub sent: Sent,
}

#[derive(Clone, Debug)]
pub enum Sent {
    NotYet,
    Receipted(Box<Receipt>),
    Refused(String),
}

impl Outbox {
    pub fn new(folder: PathBuf) -> Self {
        Self(folder)
    }

    /// Durable once it returns. An earlier refusal is forgotten.
    pub fn put(&self, upload: &Upload) -> Result<()> {
        let (objects, withheld) = (upload.objects.clone(), upload.withheld.clone());
        let roots = vec![upload.entry.attestation];
        let bundle = Bundle { roots, objects, withheld, ..Bundle::default() };
        durable::create_folder(&self.0)?;
        self.remove(upload.entry.id, REFUSED)?;
        Ok(write_bundle(&self.path(upload.entry.id, BUNDLE), &bundle)?)
    }

    /// What was [`put`](Self::put).
    pub fn upload(&self, id: Id) -> Result<Upload> {
        let path = self.path(id, BUNDLE);
        let file = fs::File::open(&path).map_err(HubError::io("read", &path))?;
        Ok(Upload::from_bundle(read_bundle(file)?)?)
    }

    /// Pushes what was [`put`](Self::put), and notes the receipt or a final refusal.
    pub fn send(&self, hub: &Client, id: Id) -> Result<Pushed> {
        let outcome = hub.push(&self.upload(id)?);
        let (kind, note) = match &outcome {
            Ok(pushed) => (RECEIPT, pushed.receipt.to_string()),
            Err(error @ (HubError::Refused(_) | HubError::Blocked { .. }))
                if !error.is_passing() && !error.awaits_upgrade() =>
            {
                (REFUSED, error.to_string())
            }
            Err(_) => return outcome,
        };
        // The first receipt stays: it is the evidence if the hub later denies the entry.
        if kind == REFUSED || self.receipt(id)?.is_none() {
            durable::write(&self.path(id, kind), note.as_bytes())?;
        }
        outcome
    }

    /// Sorted by id.
    pub fn list(&self) -> Result<Vec<Outgoing>> {
        let entries = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(HubError::io("list", &self.0))?,
        };
        let mut all = Vec::new();
        for entry in entries {
            let name = entry.map_err(HubError::io("list", &self.0))?.file_name();
            let id = name.to_str().and_then(|name| name.strip_suffix(".bundle")?.parse().ok());
            let Some(id) = id else { continue };
            let sent = match (self.receipt(id)?, text(&self.path(id, REFUSED))?) {
                (Some(receipt), _) => Sent::Receipted(receipt.into()),
                (None, Some(reason)) => Sent::Refused(reason),
                (None, None) => Sent::NotYet,
            };
            all.push(Outgoing { id, bundle: self.path(id, BUNDLE), sent });
        }
        all.sort_by_key(|outgoing| outgoing.id);
        Ok(all)
    }

    /// The bundle goes first, so that a crash cannot leave it looking unsent.
    pub fn forget(&self, id: Id) -> Result<()> {
        [BUNDLE, RECEIPT, REFUSED].into_iter().try_for_each(|kind| self.remove(id, kind))
    }

    fn remove(&self, id: Id, kind: &str) -> Result<()> {
        let path = self.path(id, kind);
        match fs::remove_file(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.map_err(HubError::io("remove", &path)),
        }
    }

    /// A receipt that cannot be parsed counts as missing, since pushing again gives another.
    fn receipt(&self, id: Id) -> Result<Option<Receipt>> {
        Ok(text(&self.path(id, RECEIPT))?.and_then(|text| text.parse().ok()))
    }

    fn path(&self, id: Id, kind: &str) -> PathBuf {
        self.0.join(format!("{id}.{kind}"))
    }
}

fn text(path: &Path) -> Result<Option<String>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => {
            Ok(Some(String::from_utf8_lossy(&read.map_err(HubError::io("read", path))?).into()))
        }
    }
}
