//! A trial folder as a reported trial, with its files scrubbed.

use std::fs;
use std::path::{Path, PathBuf};

use benchproof_objects::{Files, FilesLimit, Id, Objects, RelativePath};
use benchproof_rules::records::{Contestant, Redaction, ReportedTrial, Requests, Tokens, Usage};
use benchproof_rules::{BadLabel, Label};
use benchproof_store::FilesIo;

use super::collection::Collection;
use super::dates::seconds;
use super::{bare_trial, numbers};
use crate::atif::Trajectory;
use crate::scrub::Scrubber;
use crate::trial::{Exception, Trial, TrialError, without_provider};

const AGENT_FOLDER: &str = "agent";
const TRAJECTORY: &str = "agent/trajectory.json";
/// Where a run's evidence may have its trajectory. The first that exists is taken.
pub const TRAJECTORY_PLACES: [&str; 3] =
    [TRAJECTORY, "trajectory.json", "artifacts/trajectory.json"];

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error(transparent)]
    Trial(#[from] TrialError),
    #[error("cannot list {}", path.display())]
    List { path: PathBuf, source: std::io::Error },
    #[error(transparent)]
    Store(#[from] benchproof_objects::Error),
    #[error("its {what} is not usable: {why}")]
    Name { what: &'static str, why: String },
    #[error(transparent)]
    Label(#[from] BadLabel),
}

#[derive(Debug)]
pub(super) struct Gathered {
    pub(super) trial: ReportedTrial,
    /// All that `trial` links to.
    pub(super) objects: Objects,
    pub(super) warnings: Vec<String>,
}

fn name(what: &'static str, text: &str) -> Result<Label, FolderError> {
    super::label(text).map_err(|why| FolderError::Name { what, why })
}

fn optional(what: &'static str, text: Option<&String>) -> Result<Option<Label>, FolderError> {
    text.map(|text| name(what, text)).transpose()
}

/// What result.json alone says, with warnings. The model and effort may yet be found elsewhere.
pub(super) fn stated(trial: &Trial) -> Result<(ReportedTrial, Vec<String>), FolderError> {
    let mut warnings = trial.warnings.clone();
    let failure = trial.exception.as_ref().filter(|it| !it.leaves_reward());
    if let Some(Exception { name, .. }) = failure {
        warnings
            .push(format!("{name} is not known to be the agent's doing, so it counts as an error"));
    }
    let departures = trial.departures.all().join(", ");
    if !departures.is_empty() {
        warnings.push(format!("it is not comparable, since its config sets {departures}"));
    }
    let reward = trial.reward.filter(|_| failure.is_none()).and_then(|stated| {
        numbers::exact_reward(stated).or_else(|| {
            warnings.push("its reward is not from 0 to 1, so it counts as an error".to_owned());
            None
        })
    });
    let contestant = Contestant {
        agent: name("agent", &trial.agent)?,
        model: optional("model", trial.model.as_ref())?,
        effort: optional("effort", trial.effort.as_ref())?,
    };
    // With or without its organisation, it is one task.
    let task = name("task", trial.task.rsplit('/').next().unwrap_or(&trial.task))?;
    let own_id = trial.id.as_deref().and_then(|id| super::label(id).ok());
    let stated = ReportedTrial {
        id: Some(own_id.map_or_else(|| Id::of(&trial.result_json).to_string().parse(), Ok)?),
        agent_version: optional("agent's version", trial.agent_version.as_ref())?,
        reward,
        comparable: departures.is_empty(),
        finished_at: trial.finished.or(trial.started).and_then(seconds),
        duration_ms: trial.agent_millis,
        cost_usd: trial.cost_usd.and_then(numbers::dollars),
        ..bare_trial(task, contestant)
    };
    Ok((stated, warnings))
}

/// Adds what the trial's other files say, and the files themselves.
pub(super) fn gather(
    from: &Trial,
    mut trial: ReportedTrial,
    mut warnings: Vec<String>,
    into: &Collection<'_>,
) -> Result<Gathered, FolderError> {
    let (files, mut objects) = (read_files(from, into.options.agent_logs)?, Objects::new());
    let found = TRAJECTORY_PLACES.iter().find_map(|place| Some((place, files.file(place)?)));
    let trajectory = found.and_then(|(place, bytes)| {
        let unreadable = |error: &_| warnings.push(format!("{place} is kept, but {error}"));
        Trajectory::read(bytes).inspect_err(unreadable).ok()
    });
    if let Some(trajectory) = &trajectory {
        warnings.extend(trajectory.warnings.iter().cloned());
        let traced =
            trajectory.model.as_deref().map(without_provider).filter(|it| *it != "unknown");
        match (&trial.contestant.model, traced) {
            (None, Some(traced)) => trial.contestant.model = Some(name("model", traced)?),
            // A provider often answers with a longer name, which holds a date.
            (Some(model), Some(traced))
                if !traced.contains(&**model) && !model.contains(traced) =>
            {
                let traced = name("model", traced)?;
                warnings.push(format!("it counts for {model}, but its trajectory names {traced}"));
            }
            _ => {}
        }
        trial.steps = Some(trajectory.agent_steps);
    }
    trial.contestant.effort = trial.contestant.effort.or_else(|| into.options.effort.clone());
    trial.usage = usage(from.tokens, trajectory.as_ref(), &mut objects)?;
    attach(into, &mut trial, &files, &mut objects, &mut warnings)?;
    Ok(Gathered { trial, objects, warnings })
}

/// Makes `files` the trial's evidence, scrubbed. An import is public, and any of them could give
/// withheld tests away.
pub(super) fn attach(
    into: &Collection<'_>,
    trial: &mut ReportedTrial,
    files: &Files,
    objects: &mut Objects,
    warnings: &mut Vec<String>,
) -> Result<(), FolderError> {
    if into.options.withhold || into.hidden_tasks.contains(&trial.task) {
        warnings.push("its task's tests are withheld, so it counts without its files".to_owned());
        return Ok(());
    }
    let (files, redactions) = scrubbed(files, warnings)?;
    (trial.evidence, trial.redactions) = (Some(objects.put_files(&files)?), redactions);
    Ok(())
}

/// The trajectory's calls, with their times, unless the result counts more than they do.
fn usage(
    stated: Option<Tokens>,
    trajectory: Option<&Trajectory>,
    objects: &mut Objects,
) -> benchproof_objects::Result<Option<Usage>> {
    let traced = trajectory.and_then(Trajectory::tokens);
    let covers = |total: &Tokens| stated.is_none_or(|stated| total.all() >= stated.all());
    let (total, requests) = match (trajectory, traced.filter(covers)) {
        (Some(trajectory), Some(total)) if trajectory.calls_complete => {
            let requests = Requests { requests: trajectory.model_calls.clone() };
            (Some(total), Some(objects.put_node(&requests)?))
        }
        _ => (stated.or(traced), None),
    };
    let has_total = stated.or(trajectory.and_then(|it| it.stated_tokens)).is_some();
    Ok(total.map(|total| Usage { total, complete: has_total || requests.is_some(), requests }))
}

/// Symlinks are never followed: the agent could write here.
fn read_files(trial: &Trial, agent_logs: bool) -> Result<Files, FolderError> {
    let mut files = Files::new();
    let mut add = |path: &str, is_folder: bool| -> Result<(), FolderError> {
        if is_folder {
            let below = Files::read_folder(&trial.folder.join(path), FilesLimit::default())?;
            files.add_folder(path, &below)?;
        } else if let Some(bytes) = trial.file(path)? {
            files.add_file(path, bytes)?;
        }
        Ok(())
    };
    for (name, is_folder) in list(&trial.folder)? {
        if is_folder
            && name == AGENT_FOLDER
            && !agent_logs
            && trial.folder.join(TRAJECTORY).exists()
        {
            for (name, is_folder) in list(&trial.folder.join(AGENT_FOLDER))? {
                if name.starts_with("trajectory") {
                    add(&format!("{AGENT_FOLDER}/{name}"), is_folder)?;
                }
            }
        } else {
            add(&name, is_folder)?;
        }
    }
    Ok(files)
}

/// The names of its files and folders, and which are folders.
fn list(folder: &Path) -> Result<Vec<(String, bool)>, FolderError> {
    let listed = || -> std::io::Result<_> {
        let mut names = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let kind = entry.file_type()?;
            if kind.is_dir() || kind.is_file() {
                names.push((entry.file_name().to_string_lossy().into_owned(), kind.is_dir()));
            }
        }
        Ok(names)
    };
    listed().map_err(|source| FolderError::List { path: folder.to_owned(), source })
}

fn scrubbed(
    files: &Files,
    warnings: &mut Vec<String>,
) -> Result<(Files, Vec<Redaction>), FolderError> {
    let scrubber = Scrubber::default();
    let (mut clean, mut redactions) = (Files::new(), Vec::new());
    for (path, bytes) in files.regular_files() {
        let name = scrubber.document(path.as_str().as_bytes()).bytes;
        let file = RelativePath::new(&String::from_utf8_lossy(&name))?;
        let is_patch = crate::is_patch(file.as_str());
        match if is_patch { scrubber.patch(bytes) } else { Ok(scrubber.document(bytes)) } {
            Err(refused) => warnings.push(format!("{file} is left out: {refused}")),
            Ok(scrubbed) if scrubbed.redacted.is_empty() => {
                clean.add_file(file.as_str(), bytes.clone())?;
            }
            Ok(scrubbed) => {
                for (kind, count) in scrubbed.redacted {
                    let what = kind.name().parse()?;
                    redactions.push(Redaction { file: file.clone(), what, count });
                }
                clean.add_file(file.as_str(), scrubbed.bytes.into_owned())?;
            }
        }
    }
    Ok((clean, redactions))
}
