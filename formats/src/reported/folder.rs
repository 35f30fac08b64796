//! A trial folder as a reported trial, with its files scrubbed.

use std::fs;
use std::path::{Path, PathBuf};

use benchproof_objects::{Files, FilesLimit, Id, Objects, RelativePath};
use benchproof_rules::records::{Contestant, Redaction, ReportedTrial, Requests, Tokens, Usage};
use benchproof_rules::{BadLabel, Fraction, Label};
use benchproof_store::FilesIo;

use super::dates::seconds;
use crate::atif::Trajectory;
use crate::scrub::Scrubber;
use crate::trial::{Exception, Trial, TrialError};

const AGENT_FOLDER: &str = "agent";
const TRAJECTORY: &str = "agent/trajectory.json";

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

/// Its own id, or else the digest of its result.json.
pub(super) fn trial_id(trial: &Trial) -> Result<Label, BadLabel> {
    let own = trial.id.as_deref().and_then(|id| super::label(id).ok());
    own.map_or_else(|| Id::of(&trial.result_json).to_string().parse(), Ok)
}

/// Without `agent_logs`, a trajectory stands in for the agent's other logs, which mostly repeat it.
pub(super) fn gather(trial: &Trial, agent_logs: bool) -> Result<Gathered, FolderError> {
    let name = |what, text: &str| super::label(text).map_err(|why| FolderError::Name { what, why });
    let optional = |what, text: &Option<String>| text.as_ref().map(|it| name(what, it)).transpose();
    let (mut objects, mut warnings) = (Objects::new(), trial.warnings.clone());
    let files = read_files(trial, agent_logs)?;
    let trajectory = files.file(TRAJECTORY).and_then(|bytes| {
        let unreadable = |error: &_| warnings.push(format!("{TRAJECTORY} is kept, but {error}"));
        Trajectory::read(bytes).inspect_err(unreadable).ok()
    });
    warnings.extend(trajectory.iter().flat_map(|it| it.warnings.iter().cloned()));
    let (files, redactions) = scrubbed(&files, &mut warnings)?;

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
        let exact = Fraction::from_decimal(&(stated + 0.0).to_string()).ok();
        exact.filter(Fraction::is_reward).or_else(|| {
            warnings.push("its reward is not from 0 to 1, so it counts as an error".to_owned());
            None
        })
    });
    let trial = ReportedTrial {
        id: Some(trial_id(trial)?),
        // With or without its organisation, it is one task.
        task: name("task", trial.task.rsplit('/').next().unwrap_or(&trial.task))?,
        contestant: Contestant {
            agent: name("agent", &trial.agent)?,
            model: optional("model", &trial.model)?,
            effort: optional("effort", &trial.effort)?,
        },
        agent_version: optional("agent's version", &trial.agent_version)?,
        reward,
        comparable: departures.is_empty(),
        finished_at: trial.finished.or(trial.started).and_then(seconds),
        duration_ms: trial.agent_millis,
        steps: trajectory.as_ref().map(|it| it.agent_steps),
        usage: usage(trial.tokens, trajectory.as_ref(), &mut objects)?,
        evidence: Some(objects.put_files(&files)?),
        redactions,
    };
    Ok(Gathered { trial, objects, warnings })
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
        let is_patch = [".patch", ".diff"].iter().any(|end| file.as_str().ends_with(end));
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
