//! Warns of files that git would put into a patch though no agent touched them.

use std::time::Duration;

use benchproof_formats::task::TaskFolder;
use benchproof_sandbox::{Command, Result, Session};

use super::event::{Event, Tell, Warning};

const FILES_SHOWN: usize = 10;
const TIMEOUT: Duration = Duration::from_secs(300);
/// Naming the repository spares git's check of who owns it.
const STATUS: &str = r#"until [[ -e .git || $PWD == / ]]; do cd ..; done
[[ -e .git ]] || cd /app || exit
exec git --git-dir=.git --work-tree=. -c core.quotePath=false status --porcelain -unormal"#;

pub(super) fn check(session: &Session, task: &TaskFolder, tell: Tell<'_>) -> Result<()> {
    if task.collect.is_empty() {
        return Ok(());
    }
    // With no repository it prints nothing, and there is nothing to warn of.
    let status = session.exec(&Command::bash(STATUS).timeout(TIMEOUT))?.stdout;
    let status = String::from_utf8_lossy(&status);
    let mut files: Vec<&str> = status.lines().filter_map(|line| line.get(3..)).collect();
    let count = files.len();
    files.truncate(FILES_SHOWN);
    if count > 0 {
        tell(Event::Warning(Warning::DirtyWorkTree { task: &task.name, count, files: &files }));
    }
    Ok(())
}
