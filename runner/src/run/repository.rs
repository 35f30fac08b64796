//! The task's git repository: as it was before the agent, and what the patch does not hold of it.

use std::time::Duration;

use benchproof_sandbox::{Command, Ending, Output, Session};

use super::Job;
use super::launch::GIT_ENV;
use super::outcome::some_of;
use crate::evidence::is_patch;
use crate::{Error, Evidence, Result};

const GIT_TIMEOUT: Duration = Duration::from_secs(120);

/// Exits 0 if the commits since `$1` change nothing, 1 if they do, and otherwise if the repository
/// is broken. Prints what is not committed, through an index of its own.
const SURVEY: &str = r#"export GIT_INDEX_FILE=/benchproof/home/.survey-index
cp "$(git rev-parse --git-dir)/index" "$GIT_INDEX_FILE"
git add -AN . && git -c core.quotePath=false diff --no-ext-diff --no-color --no-prefix HEAD
git cat-file -e "$1" || exit 2
git diff --quiet "$1" HEAD"#;

pub(super) struct Repository {
    /// Empty if the working folder is in none.
    first_commit: String,
    first_tips: String,
    /// A script.
    restore: Vec<u8>,
}

impl Repository {
    /// `None` if the task has no collect script, or the agent does no work. Also if the tests look
    /// at the container, where git's settings may be the very work.
    pub(super) fn note(session: &Session, job: &Job) -> Result<Option<Self>> {
        if !job.agent.does_work()
            || job.task.shares_container()
            || job.task.collect.iter().all(|it| it.service.is_some())
        {
            return Ok(None);
        }
        let noted = session.exec(&git(include_str!("note_repository.sh"), &[]))?.stdout;
        let mut parts = noted.splitn(3, |byte| *byte == b'\n');
        let mut line = || String::from_utf8_lossy(parts.next().unwrap_or_default()).into_owned();
        let (first_commit, first_tips) = (line(), line());
        Ok(Some(Self {
            first_commit,
            first_tips,
            restore: parts.next().unwrap_or_default().into(),
        }))
    }

    /// Undoes what the agent configured. A file that it could not write needs no undoing.
    pub(super) fn restore(&self, session: &Session) -> Result<()> {
        let restore = Command::new(["bash"]).stdin(self.restore.clone());
        session.exec(&self.isolated(restore).timeout(GIT_TIMEOUT))?;
        Ok(())
    }

    /// Keeps git from the agent's hooks and replaced objects.
    pub(super) fn isolated(&self, command: Command) -> Command {
        let more = [
            ("GIT_CONFIG_COUNT", "1"),
            ("GIT_CONFIG_KEY_0", "core.hooksPath"),
            ("GIT_CONFIG_VALUE_0", "/dev/null"),
            ("GIT_NO_REPLACE_OBJECTS", "1"),
        ];
        command.envs(GIT_ENV).envs(more)
    }

    /// Names the work that the collected patch lacks. Fails if it is empty and should not be.
    pub(super) fn survey(
        &self,
        session: &Session,
        job: &Job,
        evidence: &mut Evidence,
    ) -> Result<()> {
        if self.first_commit.is_empty()
            || !job.task.artifacts().iter().any(|it| is_patch(it.as_str()))
        {
            return Ok(());
        }
        let ask = |command| -> Result<Output> { Ok(session.exec(&self.isolated(command))?) };
        let survey = ask(git(SURVEY, &[&self.first_commit]))?;
        let patches =
            evidence.artifacts.regular_files().filter(|(path, _)| is_patch(path.as_str()));
        let patches: String = patches.map(|(_, bytes)| String::from_utf8_lossy(bytes)).collect();
        // As in `git diff base -- answer.json`. Work on other files is then rightly left out.
        let takes_named_paths = job.task.collect.iter().any(|it| it.script.contains(" -- "));
        let failed = |reason: &str| {
            Err(Error::Collect { task: job.task.name.clone(), reason: reason.into() })
        };
        // Collect scripts often hide git's failure, and leave an empty file.
        match survey.ending {
            Ending::Exited(0 | 1) if takes_named_paths && !patches.is_empty() => return Ok(()),
            Ending::Exited(1) if patches.is_empty() && !takes_named_paths => {
                return failed("the patch is empty, though work was committed");
            }
            Ending::Exited(0 | 1) => {}
            _ if patches.is_empty() => {
                return failed("the patch is empty, and git can no longer read the repository");
            }
            _ => {}
        }
        let is_empty = if patches.is_empty() { "empty" } else { "" };
        let search = git(include_str!("work_elsewhere.sh"), &[&self.first_commit, is_empty]);
        let places = ask(search.stdin(format!("{}\n", self.first_tips)))?.stdout;
        let places = some_of(String::from_utf8_lossy(&places).lines().collect());
        evidence
            .warnings
            .extend(places.map(|places| format!("the patch does not hold the work in {places}")));
        note_uncommitted(evidence, &patches, survey.stdout)
    }
}

fn git(script: &str, arguments: &[&str]) -> Command {
    let argv = ["bash", "-c", script, "git"].into_iter().chain(arguments.iter().copied());
    Command::new(argv).envs(GIT_ENV).timeout(GIT_TIMEOUT)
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
    let Some(names) = some_of(missed) else { return Ok(()) };
    evidence.warnings.push(format!("uncommitted work is not in the patch: {names}"));
    Ok(evidence.files.add_file("uncommitted.patch", diff)?)
}
