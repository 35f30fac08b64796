//! Takes the declared artifacts and the agent's logs out of the sandbox, once it has stopped.

use benchproof_objects::{Files, FilesLimit, RelativePath};
use benchproof_rules::gate::TRACE_ARTIFACT;
use benchproof_sandbox::{
    Command, Session, {self as sandbox},
};

use super::Job;
use super::launch::GIT_ENV;
use super::repository::Repository;
use crate::error::{how_it_ended, last_words};
use crate::evidence::is_patch;
use crate::fitting::MAX_ARTIFACTS_BYTES;
use crate::logs::AGENT_LOGS;
use crate::{Error, Evidence, Result};

const LIMIT: FilesLimit = FilesLimit { bytes: 256 << 20, entries: 20_000 };

pub(super) fn work(
    session: &Session,
    job: &Job,
    repository: Option<&Repository>,
    evidence: &mut Evidence,
) -> Result<()> {
    let failed = |reason| Error::Collect { task: job.task.name.clone(), reason };
    repository.map(|repository| repository.restore(session)).transpose()?;
    for collect in &job.task.collect {
        let mut command = Command::bash(&collect.script).envs(GIT_ENV).timeout(collect.timeout);
        if let Some(repository) = repository {
            command = repository.isolated(command);
        }
        if let Some(user) = &collect.user {
            command = command.user(user);
        }
        let output = session.exec(&command)?;
        if !output.success() {
            let said = last_words(&evidence.scrubber.document(&output.stderr).bytes);
            return Err(failed(format!(
                "its collect script {}: {said}",
                how_it_ended(output.ending)
            )));
        }
    }

    let logs = match session.copy_out("/logs", LIMIT) {
        Err(sandbox::Error::Content { source, .. }) => {
            evidence.warnings.push(format!("/logs/agent is left out: {source}"));
            None
        }
        logs => logs?,
    };
    for path in job.task.artifacts() {
        let found = artifact(session, logs.as_ref(), &path)?;
        let is_collected = is_patch(path.as_str()) && !job.task.collect.is_empty();
        if is_collected && found.file(path.as_str()).is_none() {
            return Err(failed(format!("its collect script did not write /{path}")));
        }
        if found.is_empty() && path.as_str() != TRACE_ARTIFACT {
            evidence.warnings.push(format!("the agent left nothing at /{path}"));
        }
        evidence.artifacts.add_folder("", &found)?;
    }
    let bytes: usize = evidence.artifacts.regular_files().map(|(_, bytes)| bytes.len()).sum();
    if bytes as u64 > MAX_ARTIFACTS_BYTES {
        return Err(failed(format!(
            "its artifacts are past the limit of {MAX_ARTIFACTS_BYTES} bytes"
        )));
    }
    add_agent_logs(evidence, &logs.unwrap_or_default().folder("agent"))?;

    repository.map_or(Ok(()), |repository| repository.survey(session, job, evidence))
}

/// One artifact, by its path from the root.
fn artifact(session: &Session, logs: Option<&Files>, path: &RelativePath) -> Result<Files> {
    let mut found = Files::new();
    match logs.filter(|_| path.as_str().starts_with("logs/")) {
        Some(logs) => found.add_folder("logs", logs)?,
        None => {
            let parent = path.parent().map(|parent| parent.to_string()).unwrap_or_default();
            found.add_folder(&parent, &session.copy_out_named(&format!("/{path}"), LIMIT)?)?;
        }
    }
    Ok(found.filter(|found, _| std::path::Path::new(found.as_str()).starts_with(path.as_str())))
}

/// Only text is taken, since a picture or an archive cannot be scrubbed.
fn add_agent_logs(evidence: &mut Evidence, logs: &Files) -> Result<()> {
    let mut left_out = 0;
    for (path, bytes) in logs.regular_files() {
        match bytes.contains(&0) {
            true => left_out += 1,
            false => evidence.files.add_file(&format!("{AGENT_LOGS}/{path}"), bytes.clone())?,
        }
    }
    if left_out > 0 {
        evidence.warnings.push(format!("{left_out} binary files in /logs/agent are left out"));
    }
    Ok(())
}
