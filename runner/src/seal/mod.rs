//! Evidence from runs that other tools made. Any reward that they state is left out.

mod job;

use std::path::Path;

use benchproof_formats::lenient::parse_json;
use benchproof_formats::task::TaskFolder;
use benchproof_formats::trial::{Exception, MAX_TRIAL_FILE_BYTES, Trial};
use benchproof_objects::{Files, FilesLimit, Id, RelativePath};
use benchproof_rules::Label;
use benchproof_rules::records::{self, Ending, Limits, RUN_FILE, TRAJECTORY_FILE};
use benchproof_rules::task::short_name;
use benchproof_store::FilesIo;

pub use self::job::{HarborJob, SealedJob};
use crate::agent::read_within;
use crate::evidence::is_patch;
use crate::logs::Transcript;
use crate::{Error, Evidence, Result};

/// What the volunteer says of a run. For a trial, it replaces what result.json says.
#[derive(Clone, Debug, Default)]
pub struct Stated {
    pub agent: Option<Label>,
    pub agent_version: Option<Label>,
    pub model: Option<Label>,
    pub effort: Option<Label>,
}

fn check_sealable(task: &TaskFolder) -> Result<()> {
    task.check_replayable()?;
    if task.shares_container() {
        return Err(Error::NoContainer { task: task.name.clone() });
    }
    Ok(())
}

fn evidence(task: &TaskFolder, name: Label, stated: Stated, ending: Ending) -> Result<Evidence> {
    check_sealable(task)?;
    let version = stated.agent_version;
    let agent = records::Agent { name, version, package: None, command: None, allowed_hosts: None };
    Ok(Evidence {
        model: stated.model,
        effort: stated.effort,
        ..Evidence::new(task, agent, ending)
    })
}

/// From a bare patch, which becomes the task's one patch artifact.
pub fn seal_patch(task: &TaskFolder, patch: &Path, stated: Stated) -> Result<Evidence> {
    let unsealable = |reason: &str| Error::Unsealable { path: patch.into(), reason: reason.into() };
    let agent = stated.agent.clone().ok_or_else(|| unsealable("no --agent is named"))?;
    let mut evidence = evidence(task, agent, stated, Ending::Finished)?;
    let mut artifacts = task.artifacts();
    if artifacts.len() > 1 {
        artifacts.retain(|path| is_patch(path.as_str()));
    }
    let [artifact] = &artifacts[..] else {
        return Err(unsealable("the task does not declare exactly one patch among its artifacts"));
    };
    let bytes = read_within(patch, MAX_TRIAL_FILE_BYTES)?;
    let has_line = |start: &[u8]| bytes.split(|it| *it == b'\n').any(|it| it.starts_with(start));
    let is_diff = has_line(b"diff ") || has_line(b"@@ ") || bytes.trim_ascii().is_empty();
    if is_patch(artifact.as_str()) && !is_diff {
        return Err(unsealable("it is not a unified diff, as `git diff --binary` writes"));
    }
    evidence.artifacts.add_file(artifact.as_str(), bytes)?;
    Ok(evidence)
}

/// From a Pier or Harbor trial folder.
pub fn seal_trial(task: &TaskFolder, folder: &Path, stated: Stated) -> Result<Evidence> {
    of_trial(task, &Trial::read(folder)?, stated)
}

fn of_trial(task: &TaskFolder, trial: &Trial, stated: Stated) -> Result<Evidence> {
    let unsealable = |reason| Error::Unsealable { path: trial.folder.clone(), reason };
    if short_name(&trial.task) != &*task.name {
        return Err(unsealable(format!("it is a trial of {:?}, not of {}", trial.task, task.name)));
    }
    let or_found = |stated: Option<Label>, found: &Option<String>| match stated {
        None => found.as_deref().map(str::parse).transpose(),
        stated => Ok(stated),
    };
    let agent = stated.agent.map_or_else(|| trial.agent.parse(), Ok)?;
    let stated = Stated {
        agent: None,
        agent_version: or_found(stated.agent_version, &trial.agent_version)?,
        model: or_found(stated.model, &trial.model)?,
        effort: or_found(stated.effort, &trial.effort)?,
    };
    let ending = trial.exception.as_ref().map_or(Ending::Finished, |it| it.ending);
    let mut evidence = evidence(task, agent, stated, ending)?;
    for path in task.artifacts() {
        add_artifact(&mut evidence.artifacts, trial, task, &path)?;
    }
    // An agent that left nothing has failed, and must count. With a reward, the files were lost.
    if evidence.artifacts.is_empty() && !ending.is_invalid() && trial.reward != Some(0.0) {
        return Err(unsealable("its artifacts/ holds none of the task's artifacts".into()));
    }

    evidence.nonce = Id::of(&trial.result_json).as_bytes().first_chunk().copied();
    evidence.warnings.clone_from(&trial.warnings);
    evidence.files.add_file(RUN_FILE, run_record(trial)?)?;
    if let Some(trajectory) = trial.trajectory()? {
        Transcript::of_atif(trajectory).fill(&mut evidence)?;
    } else {
        evidence.warnings.push(format!("the trial has no agent/{TRAJECTORY_FILE}"));
    }
    evidence.tokens = evidence.tokens.or(trial.tokens);
    if let Some(Exception { name, .. }) = trial.exception.as_ref().filter(|_| ending.is_invalid()) {
        let warning = format!("{name} is not known to be the agent's doing, so it gives no sample");
        evidence.warnings.push(warning);
    }
    note_departures(&mut evidence, task.agent().limits, trial);
    evidence.started_at = trial.started.and_then(|time| time.as_second().try_into().ok());
    evidence.duration_ms = trial.agent_millis;
    Ok(evidence)
}

fn add_artifact(
    all: &mut Files,
    trial: &Trial,
    task: &TaskFolder,
    path: &RelativePath,
) -> Result<()> {
    let within = path.as_str().strip_prefix("logs/artifacts/").unwrap_or(path.file_name());
    for place in task.trial_destination(path).into_iter().chain([path.as_str(), within]) {
        let place = format!("artifacts/{place}");
        if let Some(folder) = trial.subfolder(&place)? {
            let files = Files::read_folder(&folder, FilesLimit::default());
            return Ok(all.add_folder(path.as_str(), &files.map_err(Error::input(&folder))?)?);
        }
        if let Some(bytes) = trial.file(&place)? {
            return Ok(all.add_file(path.as_str(), bytes)?);
        }
    }
    Ok(())
}

/// result.json without the rewards, and without the variables that the agent was given.
fn run_record(trial: &Trial) -> Result<String> {
    let mut result = parse_json(&trial.result_json).map_err(Error::input(&trial.folder))?;
    let private = ["/config/agent/env", "/config/environment/env", "/config/verifier/env"];
    for pointer in private.into_iter().chain(["/verifier_result", "/step_results"]) {
        result.pointer_mut(pointer).map(serde_json::Value::take);
    }
    Ok(format!("{result:#}\n"))
}

/// The trial's own grading is not used, so its settings do not matter.
fn note_departures(evidence: &mut Evidence, task: Limits, trial: &Trial) {
    let (limits, mut names) = (limits(task, trial), trial.departures.conditions.clone());
    evidence.limits = Some(limits);
    evidence.drifted = !names.is_empty();
    if limits != task {
        names.extend_from_slice(&trial.departures.limits);
    }
    if !names.is_empty() {
        let names = names.join(", ");
        evidence.warnings.push(format!("it is not comparable, since its config sets {names}"));
    }
}

fn limits(task: Limits, Trial { overrides, .. }: &Trial) -> Limits {
    let thousandths = |number: f64| (number * 1000.0).round() as u64;
    let timeout_sec = overrides.timeout_sec(task.timeout_ms.map(|ms| ms as f64 / 1000.0));
    Limits {
        millicpus: overrides.cpus.map(thousandths).or(task.millicpus),
        memory_mb: overrides.memory_mb.or(task.memory_mb),
        storage_mb: overrides.storage_mb.or(task.storage_mb),
        timeout_ms: timeout_sec.map(thousandths),
    }
}
