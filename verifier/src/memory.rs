//! What an auditor remembers of a log: all its leaves, so that an older copy can be held to them
//! as well as a newer one; and where the last audit that passed left off.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use benchproof_ledger::Ledger;
use benchproof_signer::{Conflict, Leaves, Log, SignedCheckpoint, VerifierKey};
use benchproof_store::{Id, Node, decode, durable, encode};
use serde::{Deserialize, Serialize};

use crate::target::Target;
use crate::{Failure, Report, Result, Warning};

const PROGRESS: &str = "progress";

pub(crate) struct Memory(PathBuf);

/// Where an audit left off. It is only a short cut: one that does not fit is ignored.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Progress {
    pub(crate) release: String,
    /// The packs that were hashed.
    pub(crate) packs: BTreeSet<Id>,
    /// Grades before this position have been rescored.
    pub(crate) rescored: u64,
}

impl Node for Progress {
    const KIND: &'static str = "audit_progress";
}

impl Memory {
    pub(crate) fn of(folder: &Path, key: &VerifierKey) -> Self {
        Self(folder.join(Id::of(key.to_string().as_bytes()).to_string()))
    }

    pub(crate) fn log(&self) -> Result<Option<Log>> {
        let dir = self.0.join("log");
        Ok(dir.join("checkpoint").exists().then(|| Log::open(dir)).transpose()?)
    }

    /// Holds `target` to what was seen before, and remembers it unless the audit has failed.
    pub(crate) fn meet(&self, target: &Target, report: &mut Report) -> Result<()> {
        let Target { key, checkpoint, leaves, .. } = target;
        let Some(mut log) = self.log()? else {
            if !report.ok() {
                return Ok(());
            }
            return match Log::create_copy(self.0.join("log"), key, leaves.as_slice(), checkpoint) {
                // Another audit came first.
                Err(benchproof_signer::Error::Exists { .. }) if self.log()?.is_some() => {
                    self.meet(target, report)
                }
                created => Ok(created.map(drop)?),
            };
        };
        let lock = log.lock()?;
        if leaves.size() < log.size() {
            if self.compare(checkpoint, log.checkpoint(), log.history(), report)? {
                report.warnings.push(Warning::Behind { size: leaves.size(), seen: log.size() });
            }
        } else if self.compare(log.checkpoint(), checkpoint, leaves, report)?
            && report.ok()
            && leaves.size() > log.size()
        {
            log.adopt(&lock, &leaves.as_slice()[log.leaves().len()..], checkpoint)?;
        }
        Ok(())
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
        let (size, proof) = (shorter.unverified().size, conflict.save(&self.0)?);
        report.failures.push(Failure::Fork { size, proof });
        Ok(false)
    }

    pub(crate) fn resume(&self, leaves: &Leaves) -> Option<(Progress, Ledger)> {
        let bytes = fs::read(self.0.join(PROGRESS)).ok()?;
        let (progress, snapshot) = bytes.split_at(bytes.iter().position(|byte| *byte == b'\n')?);
        let progress = decode::<Progress>(progress).ok().filter(|p| p.release == RELEASE)?;
        Some((progress, Ledger::from_snapshot(&snapshot[1..], leaves)?))
    }

    pub(crate) fn save(&self, progress: Progress, ledger: &Ledger, leaves: &Leaves) -> Result<()> {
        let progress = encode(&Progress { release: RELEASE.to_owned(), ..progress }).ok();
        if let Some((progress, mut bytes)) = progress.zip(ledger.to_snapshot(leaves)) {
            bytes.splice(..0, progress.into_iter().chain(*b"\n"));
            durable::write(&self.0.join(PROGRESS), &bytes)?;
        }
        Ok(())
    }
}

const RELEASE: &str = env!("CARGO_PKG_VERSION");
