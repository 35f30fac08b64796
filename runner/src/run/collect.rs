//! Takes the declared artifacts and the agent's logs out of the sandbox, once it has stopped.

use std::time::Duration;

use benchproof_objects::{Files, FilesLimit, RelativePath};
use benchproof_rules::gate::TRACE_ARTIFACT;
use benchproof_sandbox::{
    Command, Output, Session, {self as sandbox},
};

use super::Job;
use super::launch::GIT_ENV;
use crate::error::{how_it_ended, last_words};
use crate::evidence::is_patch;
use crate::logs::AGENT_LOGS;
use crate::{Error, Evidence, Result};

const LIMIT: FilesLimit = FilesLimit { bytes: 256 << 20, entries: 20_000 };
const GIT_TIMEOUT: Duration = Duration::from_secs(120);

/// Exits 0 if the commits since `$1` change nothing, 1 if they do, and otherwise if the repository
/// is broken. Prints what is not committed, through an index of its own.
const SURVEY: &str = r#"export GIT_INDEX_FILE=/benchproof/home/.survey-index
cp "$(git rev-parse --git-dir)/index" "$GIT_INDEX_FILE"
git add -AN . && git -c core.quotePath=false diff --no-ext-diff --no-color --no-prefix HEAD
git cat-file -e "$1" || exit 2
git diff --quiet "$1" HEAD"#;

fn git(session: &Session, script: &str, argument: &str) -> Result<Output> {
    let command = Command::new(["bash", "-c", script, "git", argument]);
    Ok(session.exec(&command.envs(GIT_ENV).timeout(GIT_TIMEOUT))?)
}

/// Where the repository stood before the agent, if the task collects a patch from one.
pub(super) fn first_commit(session: &Session, job: &Job) -> Result<Option<String>> {
    let wants_patch = job.task.artifacts().iter().any(|path| is_patch(path.as_str()));
    if !job.agent.does_work() || !wants_patch || job.task.collect.is_empty() {
        return Ok(None);
    }
    let output = git(session, "git rev-parse --verify HEAD", "")?;
    Ok(output.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned()))
}

pub(super) fn work(
    session: &Session,
    job: &Job,
    first_commit: Option<&str>,
    evidence: &mut Evidence,
) -> Result<()> {
    let failed = |reason| Error::Collect { task: job.task.name.clone(), reason };
    for collect in &job.task.collect {
        let mut command = Command::bash(&collect.script).envs(GIT_ENV).timeout(collect.timeout);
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
    add_agent_logs(evidence, &logs.unwrap_or_default().folder("agent"))?;

    let Some(first_commit) = first_commit else { return Ok(()) };
    let survey = git(session, SURVEY, first_commit)?;
    let patches = evidence.artifacts.regular_files().filter(|(path, _)| is_patch(path.as_str()));
    let patches: String = patches.map(|(_, bytes)| String::from_utf8_lossy(bytes)).collect();
    // As in `git diff base -- answer.json`. Work on other files is then rightly left out.
    let takes_named_paths = job.task.collect.iter().any(|it| it.script.contains(" -- "));
    // Collect scripts often hide git's failure, and leave an empty file.
    let reason = match survey.ending {
        sandbox::Ending::Exited(0 | 1) if takes_named_paths && !patches.is_empty() => return Ok(()),
        sandbox::Ending::Exited(1) if patches.is_empty() && !takes_named_paths => {
            "the patch is empty, though work was committed"
        }
        ending if patches.is_empty() && !matches!(ending, sandbox::Ending::Exited(0 | 1)) => {
            "the patch is empty, and git can no longer read the repository"
        }
        _ => return note_uncommitted(evidence, &patches, survey.stdout),
    };
    Err(failed(reason.to_owned()))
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

/// Some tasks collect uncommitted work too. Then the patch names the same new blobs as `diff`.
fn note_uncommitted(evidence: &mut Evidence, patches: &str, diff: Vec<u8>) -> Result<()> {
    let text = String::from_utf8_lossy(&diff);
    let (mut file, mut missed) = ("", Vec::new());
    for line in text.lines() {
        if let Some(names) = line.strip_prefix("diff --git ") {
            file = names.get(..names.len() / 2).unwrap_or(names);
        }
        let new_blob =
            line.strip_prefix("index ").and_then(|ids| ids.get(ids.find("..")?..)?.get(..9));
        if new_blob.is_some_and(|blob| !patches.contains(blob)) {
            missed.push(file);
        }
    }
    if missed.is_empty() {
        return Ok(());
    }
    let more =
        if missed.len() > 5 { format!(" and {} more", missed.len() - 5) } else { String::new() };
    missed.truncate(5);
    let names = missed.join(", ");
    evidence.warnings.push(format!("uncommitted work is not in the patch: {names}{more}"));
    Ok(evidence.files.add_file("uncommitted.patch", diff)?)
}
