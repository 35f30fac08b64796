//! What an auditor remembers of a log: all its leaves, so that an older copy can be held to them
//! as well as a newer one; and where the last audit that passed left off.

#![expect(clippy::disallowed_methods, clippy::disallowed_types, reason = "it is kept on disk")]

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use benchproof_objects::Id;
use benchproof_objects::store_layout::LOG_FOLDER;
use benchproof_rules::Ledger;
use benchproof_signer::merkle::Hash;
use benchproof_signer::{
    Conflict, Leaf, Leaves, SignedCheckpoint, SignedLog, VerifierKey, log_layout,
};
use serde::{Deserialize, Serialize};

use crate::local::Lock;
use crate::opened::{Opened, read_log};
use crate::{Error, Failure, Folder, Report, Result, Warning};

const PROGRESS: &str = "progress";

pub(crate) struct Memory(PathBuf);

/// Where an audit left off. It is only a short cut: one that does not fit is ignored.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Progress {
    /// The packs that were hashed.
    pub(crate) packs: BTreeSet<Id>,
    /// Grades before this position have been rescored.
    pub(crate) rescored: u64,
}

impl Memory {
    pub(crate) fn of(folder: &Path, key: &VerifierKey) -> Self {
        Self(folder.join(Id::of(key.to_string().as_bytes()).to_string()))
    }

    pub(crate) fn log(&self) -> Result<Option<SignedLog>> {
        let known =
            self.in_log(log_layout::CHECKPOINT).exists().then(|| read_log(&Folder::open(&self.0)));
        Ok(known.transpose().map_err(benchproof_signer::Error::file(&self.0))?)
    }

    fn in_log(&self, name: &str) -> PathBuf {
        self.0.join(LOG_FOLDER).join(name)
    }

    /// Waits for any other audit of the same log.
    fn lock(&self) -> io::Result<Lock> {
        fs::create_dir_all(self.0.join(LOG_FOLDER))?;
        let file = File::create(self.in_log(log_layout::LOCK))?;
        file.lock().map(|()| Lock(file))
    }

    /// Holds `target` to what was seen before, and remembers it unless the audit has failed.
    pub(crate) fn meet(&self, target: &Opened, report: &mut Report) -> Result<()> {
        if !report.ok() && !self.0.exists() {
            return Ok(());
        }
        let _lock = self.lock().map_err(Error::io("lock", self.0.display()))?;
        let Opened { checkpoint, leaves, .. } = target;
        let is_newer = match self.log()? {
            None => true,
            Some(log) if leaves.size() < log.size() => {
                if self.compare(checkpoint, log.checkpoint(), log.history(), report)? {
                    report.warnings.push(Warning::Behind { size: leaves.size(), seen: log.size() });
                }
                false
            }
            Some(log) => {
                self.compare(log.checkpoint(), checkpoint, leaves, report)?
                    && leaves.size() > log.size()
            }
        };
        if is_newer && report.ok() { self.remember(target) } else { Ok(()) }
    }

    /// The checkpoint goes last, since it says how many of the leaves count.
    fn remember(&self, Opened { key, checkpoint, leaves, .. }: &Opened) -> Result<()> {
        replace(&self.in_log(log_layout::VERIFIER_KEY), format!("{key}\n").as_bytes())?;
        replace(&self.in_log(log_layout::LEAVES), &Leaf::encode_all(leaves.all().iter()))?;
        replace(&self.in_log(log_layout::CHECKPOINT), checkpoint.to_string().as_bytes())
    }

    /// Says whether the two agree. If not, that is a failure, and its proof is saved.
    pub(crate) fn compare(
        &self,
        shorter: &SignedCheckpoint,
        longer: &SignedCheckpoint,
        leaves: &Leaves,
        report: &mut Report,
    ) -> Result<bool> {
        let Some(conflict) = Conflict::find(shorter, longer, leaves.tree())? else {
            return Ok(true);
        };
        let (size, proof) = (shorter.unverified().size, self.0.join(conflict.file_name()));
        replace(&proof, &conflict.to_json()?)?;
        report.failures.push(Failure::Fork { size, proof });
        Ok(false)
    }

    pub(crate) fn resume(&self, leaves: &Leaves) -> Option<(Progress, Ledger)> {
        let bytes = fs::read(self.0.join(PROGRESS)).ok()?;
        let (content, checksum) = bytes.split_last_chunk()?;
        let content = Some(content).filter(|it| Id::of(it).as_bytes() == checksum)?;
        let (root, progress, ledger): (Hash, Progress, Ledger) =
            postcard::from_bytes(content.strip_prefix(Ledger::SNAPSHOT_FORMAT.as_bytes())?).ok()?;
        (leaves.tree().root_at(ledger.size()).ok()? == root).then_some((progress, ledger))
    }

    /// `ledger` is that of all the `leaves`.
    pub(crate) fn save(&self, progress: Progress, ledger: &Ledger, leaves: &Leaves) -> Result<()> {
        replace_with(&self.0.join(PROGRESS), |mut file| {
            let mut out = BufWriter::with_capacity(1 << 20, file);
            out.write_all(Ledger::SNAPSHOT_FORMAT.as_bytes())?;
            let written = postcard::to_io(&(leaves.tree().root(), progress, ledger), &mut out);
            written.map_err(io::Error::other)?.flush()?;
            file.rewind()?;
            file.write_all(blake3::Hasher::new().update_reader(file)?.finalize().as_bytes())
        })
    }
}

fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_with(path, |mut file| file.write_all(bytes))
}

/// Writes a file whole or not at all, and returns once it is durable.
fn replace_with(path: &Path, fill: impl FnOnce(&File) -> io::Result<()>) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    let write = || {
        // The default would be a private file, and a proof of conflict is for sharing.
        let file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        fill(file.as_file())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
    };
    write().map_err(Error::io("write", path.display()))
}
