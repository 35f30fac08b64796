//! Takes the agent's work and logs out of the sandbox, once it has stopped.

use benchproof_formats::layer::{ARTIFACT_LAYER, Running};
use benchproof_formats::scrub::Scrubber;
use benchproof_formats::task::Exclusions;
use benchproof_objects::{Files, FilesLimit, RelativePath};
use benchproof_rules::gate::TRACE_ARTIFACT;
use benchproof_rules::task::Artifact;
use benchproof_sandbox::{self as sandbox, Command, Group, Session};

use super::launch::GIT_ENV;
use super::repository::Repository;
use super::{Job, layers};
use crate::error::{how_it_ended, last_words};
use crate::evidence::is_patch;
use crate::fitting::MAX_ARTIFACTS_BYTES;
use crate::logs::AGENT_LOGS;
use crate::{Error, Evidence, Result};

const LIMIT: FilesLimit = FilesLimit { bytes: 256 << 20, entries: 20_000 };
/// Past this, an artifact streams as a layer, unless a scorer or a flag has to read it.
const PLAIN_BYTES: u64 = 32 << 20;

pub(super) struct Collector<'a> {
    pub(super) group: &'a Group,
    pub(super) job: &'a Job<'a>,
    pub(super) repository: Option<&'a Repository>,
    pub(super) for_layers: &'a Scrubber,
}

impl Collector<'_> {
    fn failed(&self, reason: String) -> Error {
        Error::Collect { task: self.job.task.name.clone(), reason }
    }

    pub(super) fn run_hooks(&self, evidence: &Evidence) -> Result<()> {
        self.repository.map(|repository| repository.restore(self.group.main())).transpose()?;
        for collect in &self.job.task.collect {
            // As in Harbor, a sidecar need not have bash.
            let shell = if collect.service.is_some() { "sh" } else { "bash" };
            let command = Command::new([shell, "-c", &collect.script]).envs(GIT_ENV);
            let command =
                self.repository.into_iter().fold(command, |it, repository| repository.isolated(it));
            let command = collect.user.iter().fold(command, Command::user).timeout(collect.timeout);
            let output = self.group.session(collect.service.as_deref())?.exec(&command)?;
            if !output.success() {
                let said = last_words(&evidence.scrubber.document(&output.stderr).bytes);
                return Err(self.failed(format!(
                    "its collect script {}: {said}",
                    how_it_ended(output.ending)
                )));
            }
        }
        Ok(())
    }

    /// Takes the declared artifacts, which a layer of the whole container would only repeat, and
    /// the agent's logs.
    pub(super) fn take_files(&self, evidence: &mut Evidence) -> Result<()> {
        let (main, task) = (self.group.main(), self.job.task);
        // One call most often brings all.
        let logs =
            unless_too_much(main.copy_out("/logs", FilesLimit { bytes: PLAIN_BYTES, ..LIMIT }))?;
        let logs = logs.map(Option::unwrap_or_default).ok();
        let declared = task.settings.artifacts.iter().filter(|_| !task.shares_container());
        for (index, (path, artifact)) in declared.enumerate() {
            let logs = logs.as_ref().filter(|_| artifact.service.is_none());
            let Some(found) = self.artifact(index, path, artifact, logs, evidence)? else {
                continue;
            };
            let is_collected = is_patch(path.as_str()) && !task.collect.is_empty();
            if is_collected && found.file(path.as_str()).is_none() {
                return Err(self.failed(format!("its collect script did not write /{path}")));
            }
            if found.is_empty() && path.as_str() != TRACE_ARTIFACT {
                evidence.warnings.push(format!("the agent left nothing at /{path}"));
            }
            evidence.artifacts.add_folder("", &found)?;
        }
        if bytes_of(&evidence.artifacts) > MAX_ARTIFACTS_BYTES {
            return Err(self.failed(format!(
                "its artifacts are past the limit of {MAX_ARTIFACTS_BYTES} bytes"
            )));
        }
        let own = match logs {
            Some(logs) => Ok(logs.folder("agent")),
            None => {
                unless_too_much(main.copy_out("/logs/agent", LIMIT))?.map(Option::unwrap_or_default)
            }
        };
        match own {
            Ok(own) => add_agent_logs(evidence, &own)?,
            Err(why) => evidence.warnings.push(format!("/logs/agent is left out: {why}")),
        }
        self.repository.map_or(Ok(()), |repository| repository.survey(main, self.job, evidence))
    }

    /// One artifact, by its path from the root. `None` if it has become a layer.
    fn artifact(
        &self,
        index: usize,
        path: &RelativePath,
        artifact: &Artifact,
        logs: Option<&Files>,
        evidence: &mut Evidence,
    ) -> Result<Option<Files>> {
        let session = self.group.session(artifact.service.as_deref())?;
        let exclusions =
            Exclusions::new(&artifact.exclude).map_err(|it| self.failed(it.to_string()))?;
        let is_wanted = |found: &str| match found.strip_prefix(path.as_str()) {
            Some(rest) => {
                rest.is_empty() || rest.strip_prefix('/').is_some_and(|it| !exclusions.cover(it))
            }
            None => false,
        };
        let can_stream =
            !is_patch(path.as_str()) && self.job.task.scorer().runs_tests() && !self.job.is_gated();
        let room = PLAIN_BYTES.saturating_sub(bytes_of(&evidence.artifacts));
        let limit = if can_stream { FilesLimit { bytes: room, ..LIMIT } } else { LIMIT };
        match read(session, path, logs, limit) {
            Err(Error::Sandbox(sandbox::Error::Content { .. })) if can_stream => {}
            found => return Ok(Some(found?.filter(|found, _| is_wanted(found.as_str())))),
        }
        let mut all = session.all_below(&[format!("/{path}")])?;
        all.retain(|found| is_wanted(&found.lossy()));
        let name = format!("{ARTIFACT_LAYER}{index}");
        evidence.bulk.extend(layers::capture(
            session,
            &name,
            all,
            Running::default(),
            self.for_layers,
        )?);
        Ok(None)
    }
}

fn read(
    session: &Session,
    path: &RelativePath,
    logs: Option<&Files>,
    limit: FilesLimit,
) -> Result<Files> {
    let mut found = Files::new();
    match logs.filter(|_| path.as_str().starts_with("logs/")) {
        Some(logs) => found.add_folder("logs", logs)?,
        None => {
            let parent = path.parent().map(|parent| parent.to_string()).unwrap_or_default();
            found.add_folder(&parent, &session.copy_out_named(&format!("/{path}"), limit)?)?;
        }
    }
    Ok(found)
}

fn unless_too_much<T>(copied: sandbox::Result<T>) -> Result<Result<T, benchproof_objects::Error>> {
    match copied {
        Err(sandbox::Error::Content { source, .. }) => Ok(Err(source)),
        copied => Ok(Ok(copied?)),
    }
}

fn bytes_of(files: &Files) -> u64 {
    files.regular_files().map(|(_, bytes)| bytes.len() as u64).sum()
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
