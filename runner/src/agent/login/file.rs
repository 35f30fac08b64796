//! A login file on the host, which the volunteer's own programs and other runs use too.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use benchproof_formats::lenient::parse_json;
use benchproof_objects::RelativePath;
use benchproof_store::durable;
use serde_json::Value;

use crate::agent::{AGENT_HOME, read_within};
use crate::machine::{create_private_folder, lock_file};
use crate::{Error, Machine, Result};

pub(super) const MAX_FILE_BYTES: u64 = 256 << 10;

#[derive(Clone)]
pub(super) struct LoginFile {
    on_host: PathBuf,
    /// From the sandbox's root.
    pub(super) in_sandbox: String,
    lock: PathBuf,
    only: Option<String>,
    pub(super) refreshed: Vec<String>,
    /// Only the login from before the run is backed up.
    has_backup: bool,
}

impl LoginFile {
    pub(super) fn new(
        machine: &Machine,
        path: &Path,
        to: &RelativePath,
        only: Option<String>,
        refreshed: Vec<String>,
    ) -> Result<Self> {
        create_private_folder(&machine.home)?;
        Ok(Self {
            on_host: path.canonicalize().map_err(Error::input(path))?,
            in_sandbox: format!("{AGENT_HOME}/{to}"),
            lock: machine.home.join("login.lock"),
            only,
            refreshed,
            has_backup: false,
        })
    }

    /// Every run on this machine holds it while it refreshes.
    pub(super) fn lock(&self) -> Result<File> {
        let lock = lock_file(&self.lock)?;
        lock.lock().map_err(Error::io("lock", &self.lock))?;
        Ok(lock)
    }

    fn read_whole(&self) -> Result<Value> {
        parse_json(&read_within(&self.on_host, MAX_FILE_BYTES)?)
            .map_err(Error::input(&self.on_host))
    }

    /// The part that is the agent's.
    pub(super) fn read(&self) -> Result<Value> {
        let whole = self.read_whole()?;
        Ok(match self.only.as_deref() {
            Some(member) => Value::from_iter([(member, whole[member].clone())]),
            None => whole,
        })
    }

    /// Changes only what a refresh may change.
    pub(super) fn write_refresh(&mut self, new: &Value) -> Result<()> {
        let mut whole = self.read_whole()?;
        if !self.has_backup {
            write_private(&self.on_host.with_added_extension("before-benchproof"), &whole)?;
            self.has_backup = true;
        }
        take_refresh(&mut whole, new, &self.refreshed);
        write_private(&self.on_host, &whole)
    }
}

/// Only the members named in `refreshed` are taken
/// from `new`, and only where `old` has one of that type. False if it names another account.
pub(super) fn take_refresh(old: &mut Value, new: &Value, refreshed: &[String]) -> bool {
    let mut is_same_account = true;
    for (name, kept) in old.as_object_mut().into_iter().flatten() {
        let offered = &new[name];
        let is_usable = kept.is_number() && offered.is_number()
            || kept.is_string() && offered.as_str().is_some_and(|text| !text.is_empty());
        if kept.is_object() {
            is_same_account &= take_refresh(kept, offered, refreshed);
        } else if refreshed.contains(name) && is_usable {
            *kept = offered.clone();
        } else if name.ends_with("_id") && !offered.is_null() && kept != offered {
            is_same_account = false;
        }
    }
    is_same_account
}

/// Replaces `path` whole or not at all, with a file that only its owner can read.
fn write_private(path: &Path, content: &Value) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut staged = tempfile::NamedTempFile::new_in(folder).map_err(Error::io("write", path))?;
    writeln!(staged, "{content:#}").map_err(Error::io("write", path))?;
    durable::commit(staged, path)?;
    Ok(durable::sync_folder(folder)?)
}
