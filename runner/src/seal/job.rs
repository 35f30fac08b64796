//! Seals the trials of a whole Harbor or Pier job.
//!
//! A task's trials are sealed all or none. Otherwise a row would count only those that happened to
//! leave work which can be replayed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use benchproof_formats::task::{TaskFolder, find_tasks};
use benchproof_formats::trial::Trial;
use benchproof_rules::records::SubmissionId;
use benchproof_rules::task::short_name;
use benchproof_rules::{Label, Ledger, Standing};
use benchproof_signer::SecretKey;
use benchproof_store::{durable, write_bundle};
use serde::Serialize;

use super::{Stated, check_sealable, of_trial};
use crate::error::with_causes;
use crate::machine::remove;
use crate::{Destination, Error, Result};

/// Harbor prints a reward as a float, and hidden tests round theirs to two places.
const TOLERANCE: f64 = 1e-6;
const HIDDEN_TOLERANCE: f64 = 0.01;
/// It names no task, so that a job of many such tasks is told so once.
const IN_CONTAINER: &str = "the tests ran in the agent's container, which the job has not kept";

/// A job's trials, by their tasks' names.
pub struct HarborJob {
    tasks: BTreeMap<String, JobTask>,
    unreadable: Vec<Unsealed>,
}

struct JobTask {
    /// Or why its trials cannot be sealed.
    folder: std::result::Result<PathBuf, String>,
    trials: Vec<PathBuf>,
}

#[derive(Default, Serialize)]
pub struct SealedJob {
    pub sealed: Vec<SealedTrial>,
    pub unsealed: Vec<Unsealed>,
    /// Each with the number of trials that gave it.
    pub warnings: BTreeMap<String, usize>,
}

#[derive(Serialize)]
pub struct SealedTrial {
    pub trial: PathBuf,
    pub id: SubmissionId,
    #[serde(skip)]
    pub bundle: PathBuf,
    /// The reward that the job states.
    pub reported: Option<f64>,
    /// The rest is known once the trial has been logged and graded.
    pub regraded: Option<f64>,
    pub standing: Option<&'static str>,
    pub differs: bool,
}

#[derive(Serialize)]
pub struct Unsealed {
    pub why: String,
    pub trials: Vec<PathBuf>,
}

impl HarborJob {
    /// `named` are folders of tasks or datasets. With none, a task is looked for where it was run.
    pub fn read(job: &Path, named: &[PathBuf]) -> Result<Self> {
        let mut folders = BTreeMap::new();
        for path in named.iter().map(|it| find_tasks(it)).collect::<Result<Vec<_>, _>>()?.concat() {
            // One that cannot be read matters only if the job ran it, and then it is missed below.
            folders.extend(TaskFolder::read(&path).ok().map(|task| (task.name.to_string(), path)));
        }
        let mut by_task = BTreeMap::<String, (Option<PathBuf>, BTreeSet<String>, Vec<_>)>::new();
        let mut unreadable = Vec::new();
        for folder in Trial::find(job)? {
            match Trial::read(&folder) {
                Ok(trial) => {
                    let name = short_name(&trial.task);
                    let (path, digests, trials) = by_task.entry(name.to_owned()).or_default();
                    let where_run = trial.task_path.clone().filter(|_| named.is_empty());
                    *path = folders.get(name).cloned().or(where_run);
                    digests.extend(trial.task_digest());
                    trials.push(folder);
                }
                Err(error) => {
                    unreadable.push(Unsealed { why: with_causes(&error), trials: vec![folder] })
                }
            }
        }
        if by_task.is_empty() {
            let reason = "it holds no trial that can be read".to_owned();
            return Err(Error::Unsealable { path: job.to_owned(), reason });
        }
        let tasks = by_task.into_iter().map(|(name, (path, digests, trials))| {
            let folder = sealable_task(&name, path, &digests);
            (name, JobTask { folder, trials })
        });
        Ok(Self { tasks: tasks.collect(), unreadable })
    }

    /// Of the tasks whose trials may be sealed.
    pub fn task_folders(&self) -> Vec<PathBuf> {
        self.tasks.values().flat_map(|task| task.folder.clone()).collect()
    }

    /// No grader could replay the trials of a task that the log has not taken.
    pub fn keep_to(&mut self, added: &BTreeSet<Label>) {
        for (name, task) in &mut self.tasks {
            if task.folder.is_ok() && !added.iter().any(|it| **it == **name) {
                task.folder = Err(format!("{name} could not be added"));
            }
        }
    }

    /// Writes a bundle for each trial into `folder`.
    pub fn seal(
        self,
        stated: &Stated,
        key: &SecretKey,
        destination: &Destination,
        folder: &Path,
    ) -> Result<SealedJob> {
        durable::create_folder(folder)?;
        let mut job = SealedJob { unsealed: self.unreadable, ..SealedJob::default() };
        for JobTask { folder: task, trials } in self.tasks.into_values() {
            let (first, mut warnings) = (job.sealed.len(), Vec::new());
            let mut refusal = task.as_ref().err().cloned();
            let task = task.ok().map(|path| TaskFolder::read(&path)).transpose()?;
            for (task, path) in task.iter().flat_map(|it| trials.iter().map(move |path| (it, path)))
            {
                let signed = Trial::read(path).map_err(Error::from).and_then(|trial| {
                    let evidence = of_trial(task, &trial, stated.clone())?;
                    Ok((evidence.sign(key, destination)?, evidence.warnings, trial.reward))
                });
                let Ok((sealed, its_warnings, reported)) =
                    signed.inspect_err(|error| refusal = Some(with_causes(error)))
                else {
                    break;
                };
                let bundle = folder.join(format!("{}.bundle", sealed.id.short()));
                write_bundle(&bundle, &sealed.bundle)?;
                warnings.extend(its_warnings);
                let (trial, id, (regraded, standing, differs)) =
                    (path.clone(), sealed.id, Default::default());
                let trial =
                    SealedTrial { trial, id, bundle, reported, regraded, standing, differs };
                job.sealed.push(trial);
            }
            match refusal {
                Some(why) => {
                    job.sealed.drain(first..).try_for_each(|sealed| remove(&sealed.bundle))?;
                    match job.unsealed.iter_mut().find(|it| it.why == why) {
                        Some(alike) => alike.trials.extend(trials),
                        None => job.unsealed.push(Unsealed { why, trials }),
                    }
                }
                None => {
                    warnings.into_iter().for_each(|it| *job.warnings.entry(it).or_default() += 1)
                }
            }
        }
        Ok(job)
    }
}

/// `digests` are those that the trials state of their task.
fn sealable_task(
    name: &str,
    path: Option<PathBuf>,
    digests: &BTreeSet<String>,
) -> std::result::Result<PathBuf, String> {
    let path = path.filter(|path| path.is_dir());
    let path = path.ok_or(format!("the folder of {name} was not found; name it with --task"))?;
    let task = TaskFolder::read(&path).map_err(|error| with_causes(&error))?;
    check_sealable(&task).map_err(|error| match error {
        Error::NoContainer { .. } => IN_CONTAINER.to_owned(),
        error => with_causes(&error),
    })?;
    let digest = task.harbor_digest();
    match *task.name == *name && digests.iter().all(|it| *it == digest) {
        true => Ok(path),
        false => Err(format!("{} has changed since the job ran it", path.display())),
    }
}

impl SealedTrial {
    /// Takes in what the log says of it. `id` is the one under which it was logged.
    pub fn compare(&mut self, ledger: &Ledger, id: SubmissionId) {
        let Some(run) = ledger.submission(id).and_then(|it| ledger.runs_of(it).next()) else {
            return;
        };
        let tolerance = if ledger.hides_runs_of(run.task) { HIDDEN_TOLERANCE } else { TOLERANCE };
        self.id = id;
        self.standing = Some(ledger.standing(&run, &ledger.policy()).name());
        if let Standing::Sample { reward, .. } = ledger.agreement(&run, 1) {
            let regraded = *self.regraded.insert(reward.to_f64());
            self.differs = self.reported.is_none_or(|it| (it - regraded).abs() > tolerance);
        }
    }
}
