//! Takes what the tests left out of their sandbox.

use std::time::Duration;

use benchproof_objects::{Files, FilesLimit};
use benchproof_rules::reports::TestLists;
use benchproof_rules::task::LISTS_FILE;
use benchproof_sandbox::{Command, Error, Result, Session};

use crate::Inputs;
use crate::inputs::REPORTS_PATH;

const LIMIT: FilesLimit = FilesLimit { bytes: 256 << 20, entries: 20_000 };
const REWARD_FILES: [&str; 2] = ["reward.json", "reward.txt"];
const PRUNE_TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) struct Kept {
    pub(crate) files: Option<Files>,
    /// Why they are not all that was there.
    pub(crate) too_much: Option<benchproof_objects::Error>,
    /// They are all that the scorer reads.
    pub(crate) is_enough: bool,
}

/// All of it, if that can be stored. Failing that, what the scorer reads; or just the reward.
pub(crate) fn take(session: &Session, inputs: &Inputs<'_>) -> Result<Kept> {
    let too_much = match copy_out(session)? {
        Ok(all) => return Ok(Kept { files: Some(all), too_much: None, is_enough: true }),
        Err(why) => Some(why),
    };
    if !inputs.scorer.owns_what_it_cannot_read() {
        return Ok(Kept { files: None, too_much, is_enough: false });
    }
    let lists = inputs.tests_files.file(LISTS_FILE).and_then(|it| TestLists::parse(it).ok()?);
    let paths = lists.map(|lists| lists.reports).unwrap_or_default();
    let names = paths.iter().filter_map(|path| path.rsplit('/').next());
    remove_all_but(session, names.chain(REWARD_FILES))?;
    if let Ok(needed) = copy_out(session)? {
        return Ok(Kept { files: Some(needed), too_much, is_enough: true });
    }
    remove_all_but(session, REWARD_FILES.into_iter())?;
    Ok(Kept { files: copy_out(session)?.ok(), too_much, is_enough: false })
}

fn copy_out(session: &Session) -> Result<benchproof_objects::Result<Files>> {
    match session.copy_out(&format!("/{REPORTS_PATH}"), LIMIT) {
        Err(Error::Content { source, .. }) => Ok(Err(source)),
        copied => Ok(Ok(copied?.unwrap_or_default())),
    }
}

/// A folder that still holds one of `names` cannot be removed, so `find` may well fail.
fn remove_all_but<'a>(session: &Session, names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut find =
        ["find", &format!("/{REPORTS_PATH}"), "-mindepth", "1"].map(String::from).to_vec();
    for name in names {
        let literal = name.chars().flat_map(|c| ['\\', c]).collect();
        find.extend(["!".into(), "-name".into(), literal]);
    }
    find.push("-delete".into());
    session.exec(&Command::new(find).user("root").cwd("/").timeout(PRUNE_TIMEOUT)).map(drop)
}
