use std::error::Error as StdError;
use std::io;
use std::path::PathBuf;

use benchproof_objects::Id;
use benchproof_signer::{SignedCheckpoint, Trust, VerifierKey};
use serde::Serialize;

use crate::{Error, Flaw, Result};

/// What an audit found. It passed if there are no [`failures`](Self::failures).
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The log's name, once a trusted key vouches for its checkpoint.
    pub origin: Option<String>,
    /// The size that the same checkpoint states.
    pub log_size: Option<u64>,
    /// The id of the board that follows from the log, under the policy in force.
    pub board: Option<Id>,
    /// Whether the log ends with the operator's signature on that board.
    pub board_signed: bool,
    /// The names of the trusted witnesses that cosigned the checkpoint.
    pub witnesses: Vec<String>,
    /// For a bundle: the result that it proves.
    pub result: Option<ProvenResult>,
    pub checked: Checked,
    pub unseen: Unseen,
    pub warnings: Vec<Warning>,
    pub failures: Vec<Failure>,
}

impl Report {
    /// Whether every check held.
    pub fn ok(&self) -> bool {
        self.failures.is_empty()
    }

    /// Notes a checkpoint that `key` has signed, and who else vouches for it.
    pub(crate) fn vouch(
        &mut self,
        trust: &Trust,
        key: &VerifierKey,
        checkpoint: &SignedCheckpoint,
        file: &str,
    ) -> Result<()> {
        self.origin = Some(key.name().to_owned());
        self.log_size = Some(checkpoint.unverified().size);
        let witnesses = self.note(trust.check_quorum(checkpoint).map_err(Error::bad(file)))?;
        self.witnesses = witnesses.iter().flatten().map(|key| key.name().to_owned()).collect();
        Ok(())
    }

    /// Notes a file's flaw as a failed check. Any other error ends the audit.
    pub(crate) fn note<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(Error::BadFile { file, source }) if !is_machines_fault(&source) => {
                self.failures.push(Failure::File { file, source });
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// Notes why an entry does not hold, unless this machine is at fault.
    pub(crate) fn note_entry(&mut self, index: u64, source: impl Into<Cause>) -> Result<()> {
        let source = source.into();
        if is_machines_fault(&*source) {
            return Err(Error::Unreadable { index, source });
        }
        self.failures.push(Failure::Entry { index, source });
        Ok(())
    }
}

pub(crate) type Cause = Box<dyn StdError + Send + Sync>;

/// Why an entry does not hold, where admission has no refusal for it.
#[derive(Debug, thiserror::Error)]
pub(crate) enum EntryFlaw {
    #[error("the log has no charter")]
    NoCharter,
    #[error("the log's first entry is not in the bundle")]
    NoFirstEntry,
    #[error("it is meant for another log")]
    OtherLog,
}

/// A full disk or a refused permission says nothing about the log.
fn is_machines_fault(error: &(dyn StdError + 'static)) -> bool {
    let causes = std::iter::successors(Some(error), |error| (*error).source());
    let mut io_errors = causes.filter_map(|cause| cause.downcast_ref::<io::Error>());
    io_errors.any(|error| error.raw_os_error().is_some() && error.kind() != io::ErrorKind::NotFound)
}

/// How much was checked in this audit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Checked {
    /// Entries whose signature, admission and links hold.
    pub entries: u64,
    /// Objects that were hashed.
    pub objects: u64,
    /// Their size, unpacked.
    pub bytes: u64,
    /// Tasks whose statement follows from their files.
    pub tasks: u64,
    /// Grades whose outcome follows from their reports.
    pub rescored: u64,
    /// Grades whose reward came out the same when the tests ran again.
    pub replayed: u64,
}

/// What the audit did not see. None of it is a failure.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Unseen {
    /// Entries that an incremental audit took from the last one.
    pub earlier_entries: u64,
    /// Entries that link to blobs which were not copied.
    pub entries_without_blobs: u64,
    /// Tasks whose files are not all here, so that their statement was not recomputed.
    pub tasks: u64,
    /// Images that tasks pin by their digests. Only a replay fetches one, and checks it.
    pub images: u64,
    /// Submissions whose evidence is withheld. Their rewards are the grader's word.
    pub withheld: u64,
    /// Submissions that a `remove` entry has left without part of their evidence.
    pub removed: Vec<Id>,
    /// Grades that could not be rescored: their files are absent, or their reports give no score.
    pub not_rescored: u64,
    /// Sampled grades that this machine could not run.
    pub not_replayed: Vec<NotReplayed>,
}

/// A sampled grade that was not run again, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct NotReplayed {
    pub grade: Id,
    pub reason: String,
}

/// The one result that a bundle proves.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ProvenResult {
    pub task: String,
    pub submission: Id,
    pub model: Option<String>,
    pub grades: Vec<ProvenGrade>,
}

/// One of its grades.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ProvenGrade {
    pub id: Id,
    /// In words.
    pub outcome: String,
}

/// A check that did not hold.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    #[error("{file} fails its check")]
    #[non_exhaustive]
    File { file: String, source: Flaw },
    #[error("the log's key has signed two histories, which differ within the first {size} entries; the proof is in {}", proof.display())]
    #[non_exhaustive]
    Fork { size: u64, proof: PathBuf },
    #[error("entry {index} does not hold")]
    #[non_exhaustive]
    Entry { index: u64, source: Cause },
    #[error("the statement of the task {task} in entry {index} does not follow from its files")]
    #[non_exhaustive]
    Statement { index: u64, task: String },
    #[error("grade {grade} states {signed}, but its reports give {found}")]
    #[non_exhaustive]
    Rescore { grade: Id, signed: String, found: String },
    #[error("grade {grade} states {signed}, but running the tests again gives {found}")]
    #[non_exhaustive]
    Replay { grade: Id, signed: String, found: String },
    #[error("the blob {blob} has been removed from the log, but is still in the copy")]
    #[non_exhaustive]
    NotRemoved { blob: Id },
    #[error("the bundle proves no result: {reason}")]
    #[non_exhaustive]
    NoResult { reason: &'static str },
}

/// Worth knowing, but no failure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Warning {
    #[error("this copy is behind: it has {size} entries, and an earlier audit saw {seen}")]
    #[non_exhaustive]
    Behind { size: u64, seen: u64 },
    #[error(
        "its checkpoint has {size} entries and your audits have seen {seen}, so it was not compared with the published log"
    )]
    #[non_exhaustive]
    Ahead { size: u64, seen: u64 },
    #[error("the copy holds {count} objects that no entry links to, such as {example}")]
    #[non_exhaustive]
    Strays { count: u64, example: Id },
    #[error("a bundle cannot show what else is in the log, such as a review or a revocation")]
    OnlyOneResult,
    #[error(
        "grade {grade} withholds its reports although its tests are public, so only a replay can check it"
    )]
    #[non_exhaustive]
    WithheldOnPublicTask { grade: Id },
}
