//! The runs on this machine. Each has a folder, which keeps its work until there is a receipt.
//!
//! ```text
//! runs/ID/plan.json          what was asked for
//!         budget.json        what it may spend, if that is limited
//!         lock               held while a process works on the run
//!         checkpoint.json    the latest checkpoint, whose files are in store/
//!         original/          artifacts and logs before scrubbing
//!         artifacts/         the artifacts as signed
//!         submission.bundle
//!         submission         its id, written last
//!         receipt            there once a log has taken it
//! ```

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use benchproof_formats::task::TaskFolder;
use benchproof_objects::{Bundle, Files, FilesLimit};
use benchproof_rules::Attested;
use benchproof_rules::records::{Body, Ending, Submission, SubmissionId};
use benchproof_signer::SecretKey;
use benchproof_store::{FilesIo, Hold, durable, read_bundle, write_bundle};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::checkpoint::{self, Checkpoint, KEEP_SECONDS};
use crate::evidence::without_credentials;
use crate::machine::{
    age, create_private_folder, folders_in, read_json, remove, try_lock, unix_now, write_json,
};
use crate::{Error, Evidence, Machine, Plan, Result, Sealed};

const PLAN: &str = "plan.json";
const BUDGET: &str = "budget.json";
const ORIGINAL: &str = "original";
const ARTIFACTS: &str = "artifacts";
const BUNDLE: &str = "submission.bundle";
const SUBMISSION: &str = "submission";
const RECEIPT: &str = "receipt";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RunState {
    Running,
    /// It was cut short, and has a checkpoint.
    Resumable,
    /// It has work that could not be signed, or ended before its first checkpoint.
    Unsigned,
    /// Its bundle waits for a receipt.
    Signed,
    Pushed,
}

impl std::fmt::Display for RunState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug)]
pub struct RunSummary {
    pub id: String,
    pub folder: PathBuf,
    pub plan: Plan,
    pub state: RunState,
    pub checkpoint: Option<Checkpoint>,
    pub submission: Option<SubmissionId>,
}

impl RunSummary {
    pub fn bundle(&self) -> Option<PathBuf> {
        self.submission.map(|_| self.folder.join(BUNDLE))
    }
}

#[derive(Clone, Debug)]
pub struct Runs {
    root: PathBuf,
}

/// One run's folder, which no other process can work on meanwhile.
#[derive(Debug)]
pub struct RunFolder {
    pub id: String,
    pub plan: Plan,
    pub(crate) path: PathBuf,
    _lock: Hold,
}

impl Runs {
    pub fn of(machine: &Machine) -> Self {
        Self { root: machine.home.join("runs") }
    }

    pub fn begin(&self, plan: Plan) -> Result<RunFolder> {
        let mut random = [0; 6];
        getrandom::fill(&mut random).map_err(benchproof_objects::Error::Random)?;
        let id = hex::encode(random);
        let path = self.root.join(&id);
        create_private_folder(&path)?;
        let lock = try_lock(&path)?.ok_or_else(|| in_use(&id))?;
        write_json(&path.join(PLAN), &plan)?;
        durable::sync_folder(&self.root)?;
        Ok(RunFolder { id, plan, path, _lock: lock })
    }

    /// Takes the run whose id starts with `prefix`. With it in a [`Job`](crate::Job), the run resumes.
    pub fn open(&self, prefix: &str) -> Result<RunFolder> {
        let mut found = self.list()?;
        found.retain(|run| run.id.starts_with(prefix) && !prefix.is_empty());
        let count = found.len();
        let Ok([RunSummary { id, folder: path, plan, .. }]) = <[_; 1]>::try_from(found) else {
            return Err(Error::NoSuchRun { prefix: prefix.to_owned(), count });
        };
        let lock = try_lock(&path)?.ok_or_else(|| in_use(&id))?;
        Ok(RunFolder { id, plan, path, _lock: lock })
    }

    /// A folder with no readable plan is not one of ours, and is left out.
    pub fn list(&self) -> Result<Vec<RunSummary>> {
        let mut runs = Vec::new();
        for folder in folders_in(&self.root)? {
            let Ok(Some(plan)) = read_json(&folder.join(PLAN)) else { continue };
            if submission_in(&folder).is_none()
                && folder.join(BUNDLE).exists()
                && let Some(_lock) = try_lock(&folder)?
            {
                // Its process ended just after signing. If this fails, the run stays as it is.
                drop(finish_from_bundle(&folder));
            }
            let checkpoint = Checkpoint::read(&folder).ok().flatten();
            let submission = submission_in(&folder);
            let state = match (&checkpoint, submission) {
                _ if is_in_use(&folder) => RunState::Running,
                (Some(_), _) => RunState::Resumable,
                (None, Some(_)) if folder.join(RECEIPT).exists() => RunState::Pushed,
                (None, Some(_)) => RunState::Signed,
                (None, None) => RunState::Unsigned,
            };
            let id = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
            runs.push(RunSummary { id, folder, plan, state, checkpoint, submission });
        }
        Ok(runs)
    }

    fn folder_of(&self, submission: SubmissionId) -> Result<Option<PathBuf>> {
        Ok(folders_in(&self.root)?.into_iter().find(|it| submission_in(it) == Some(submission)))
    }

    /// Refuses a bundle from this machine whose artifacts are not those in its run's folder.
    /// Any other bundle passes.
    pub fn before_upload(&self, bundle: &Bundle) -> Result<()> {
        let Some((id, submission)) = submission_of(bundle) else { return Ok(()) };
        let Some(folder) = self.folder_of(id)? else { return Ok(()) };
        let folder = folder.join(ARTIFACTS);
        let kept = Files::read_folder(&folder, FilesLimit::default()).ok();
        let signed = submission.artifacts.files(&bundle.objects, &bundle.withheld).ok();
        match kept.zip(signed) {
            Some((kept, signed)) if kept.regular_files().eq(signed.regular_files()) => Ok(()),
            _ => Err(Error::CopiesDiffer { folder }),
        }
    }

    pub(crate) fn has_receipt(&self, submission: SubmissionId) -> Result<bool> {
        Ok(self.folder_of(submission)?.is_some_and(|folder| folder.join(RECEIPT).exists()))
    }

    /// Lets [`Self::expire`] and `cleanup` remove the run. A claim takes one submission, so a
    /// claimed run can no longer be resumed.
    pub fn after_receipt(&self, submission: SubmissionId) -> Result<()> {
        let Some(folder) = self.folder_of(submission)? else { return Ok(()) };
        durable::write(&folder.join(RECEIPT), b"")?;
        match read_json::<Plan>(&folder.join(PLAN))? {
            Some(plan) if plan.destination.claim.is_some() => checkpoint::remove(&folder),
            _ => Ok(()),
        }
    }

    /// Removes checkpoints that are over 7 days old, and runs whose receipt is over `receipt_age`
    /// seconds old. Names each. A bundle with no receipt is never removed.
    pub fn expire(&self, receipt_age: Option<u64>) -> Result<Vec<String>> {
        let mut removed = Vec::new();
        for run in self.list()? {
            let is_spent = match (run.state, &run.checkpoint) {
                (RunState::Resumable, Some(saved)) => saved.expires() < unix_now(),
                (RunState::Pushed, _) => {
                    age(&run.folder.join(RECEIPT)) >= receipt_age.unwrap_or(KEEP_SECONDS)
                }
                (RunState::Unsigned, _) => is_bare(&run.folder),
                _ => false,
            };
            let Some(folder) = is_spent.then(|| self.open(&run.id).ok()).flatten() else {
                continue;
            };
            if run.state == RunState::Resumable {
                checkpoint::remove(&folder.path)?;
                removed.push(format!("the checkpoint of run {}, which had expired", run.id));
            } else {
                folder.discard()?;
                removed.push(format!("run {} of {}", run.id, run.plan.task));
            }
        }
        Ok(removed)
    }
}

impl RunFolder {
    pub fn checkpoint(&self) -> Result<Option<Checkpoint>> {
        Checkpoint::read(&self.path)
    }

    /// The task as the run faced it, without tests or solution.
    pub fn task(&self, checkpoint: &Checkpoint) -> Result<TaskFolder> {
        Ok(TaskFolder::new(&self.plan.task, checkpoint.task_files(&self.path)?)?)
    }

    pub(crate) fn can_resume(&self) -> bool {
        self.checkpoint().is_ok_and(|saved| saved.is_some())
    }

    /// Keeps the budget in the form that the user gave it, so that a resumed run still has it.
    pub(crate) fn keep_budget(&self, budget: &impl Serialize) -> Result<()> {
        write_json(&self.path.join(BUDGET), budget)
    }

    pub(crate) fn budget<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        read_json(&self.path.join(BUDGET))
    }

    /// Keeps the original, signs it, and keeps the bundle. The checkpoint goes unless the run was
    /// cut short, and so can be resumed.
    pub fn seal(&self, evidence: &Evidence, key: &SecretKey) -> Result<Sealed> {
        let original = self.path.join(ORIGINAL);
        let mut all = Files::new();
        all.add_folder("artifacts", &evidence.artifacts)?;
        all.add_folder("evidence", &evidence.files)?;
        remove(&original)?;
        without_credentials(&all, &evidence.scrubber)?.write_folder(&original)?;
        let unsigned = |error| Error::Unsigned { folder: original, source: Box::new(error) };
        let sealed = evidence.sign(key, &self.plan.destination).map_err(unsigned)?;

        for earlier in [BUNDLE, SUBMISSION, RECEIPT, ARTIFACTS] {
            remove(&self.path.join(earlier))?;
        }
        let artifacts = self.path.join(ARTIFACTS);
        sealed.artifacts.write_folder(&artifacts)?;
        for (path, _) in sealed.artifacts.regular_files() {
            let path = artifacts.join(path.as_str());
            let synced = File::options().append(true).open(&path).and_then(|file| file.sync_all());
            synced.map_err(Error::io("sync", &path))?;
        }
        write_bundle(&self.path.join(BUNDLE), &sealed.bundle)?;
        finish(&self.path, sealed.id, evidence.ending)?;
        Ok(sealed)
    }

    /// Removes the run with all that it holds.
    pub fn discard(self) -> Result<()> {
        remove(&self.path)
    }
}

impl Drop for RunFolder {
    fn drop(&mut self) {
        if is_bare(&self.path) {
            // If this fails, `expire` tries again.
            let _ = fs::remove_dir_all(&self.path);
        }
    }
}

/// The last step of sealing, once the bundle is on disk.
fn finish(folder: &Path, id: SubmissionId, ending: Ending) -> Result<()> {
    if !ending.is_invalid() {
        checkpoint::remove(folder)?;
    }
    Ok(durable::write(&folder.join(SUBMISSION), id.to_string().as_bytes())?)
}

fn finish_from_bundle(folder: &Path) -> Result<()> {
    let Some((id, submission, _)) = read_submission(&folder.join(BUNDLE)) else { return Ok(()) };
    finish(folder, id, submission.ending)
}

fn submission_of(bundle: &Bundle) -> Option<(SubmissionId, Submission)> {
    let Attested { id, record, .. } =
        Attested::read_trusted(&bundle.objects, *bundle.roots.first()?).ok()?;
    if let Body::Submission(it) = record.body { Some((SubmissionId::new(id), *it)) } else { None }
}

/// `None` if the file is no bundle of a submission.
pub(crate) fn read_submission(path: &Path) -> Option<(SubmissionId, Submission, Bundle)> {
    let bundle = read_bundle(File::open(path).ok()?).ok()?;
    submission_of(&bundle).map(|(id, submission)| (id, submission, bundle))
}

/// Whether a run's folder holds no work at all.
fn is_bare(folder: &Path) -> bool {
    [checkpoint::HEAD, ORIGINAL, BUNDLE].iter().all(|name| !folder.join(name).exists())
}

fn submission_in(folder: &Path) -> Option<SubmissionId> {
    fs::read_to_string(folder.join(SUBMISSION)).ok()?.parse().ok().map(SubmissionId::new)
}

fn in_use(id: &str) -> Error {
    Error::RunState { id: id.to_owned(), problem: "is in use by another process" }
}

fn is_in_use(folder: &Path) -> bool {
    File::open(folder.join("lock"))
        .is_ok_and(|lock| lock.try_lock_shared().map(|()| Hold::from(lock)).is_err())
}
