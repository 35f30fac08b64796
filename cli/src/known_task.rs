//! What the user's hub or store knows of a task that is about to be run.

use benchproof_archive::Archive;
use benchproof_formats::task::TaskFolder;
use benchproof_objects::{Objects, Source};
use benchproof_rules::records::Benchmark;
use benchproof_runner::Expected;
use benchproof_store::Store;

use crate::context::Context;
use crate::failure::{Failure, Result};

/// The log of the user's hub or store, if there is one. Running needs none.
pub(crate) fn archive_if_any(context: &Context) -> Result<Option<Archive>> {
    if context.session()?.is_some() {
        let unreached = |failure: &Failure| {
            context.ui.warn(format_args!("your hub's log is not consulted: {}", failure.message));
        };
        return Ok(context.archive().inspect_err(unreached).ok());
    }
    match Store::open(context.store_path()?) {
        Err(benchproof_objects::Error::NotAStore { .. }) => Ok(None),
        store => Ok(Some(Archive::over(store?)?)),
    }
}

/// A task, with what the user's store knows of it.
pub(crate) struct KnownTask {
    pub(crate) task: TaskFolder,
    pub(crate) expected: Option<Expected>,
    pub(crate) withhold: bool,
    pub(crate) benchmark: Option<Benchmark>,
}

impl KnownTask {
    /// If the store has the same statement, its exact files are used: a checkout may have changed
    /// line ends and lost executable bits.
    pub(crate) fn new(mut task: TaskFolder, archive: Option<&Archive>) -> Result<Self> {
        let statement = Objects::new().put_node(&task.statement())?;
        let all = archive.iter().flat_map(|archive| archive.ledger().tasks());
        let likeness = |it: &&benchproof_rules::TaskVersion| {
            (it.task.statement == statement, it.task.name == task.name)
        };
        let best = all.filter(|it| likeness(it) != (false, false)).max_by_key(likeness);
        let Some((archive, version)) = archive.zip(best) else {
            return Ok(Self { task, expected: None, withhold: false, benchmark: None });
        };
        if likeness(&version) == (true, true) {
            let mut files = archive.store().files(version.task.files)?;
            files.add_folder("solution", task.solution_files())?;
            task = TaskFolder::new(&task.name, files)?;
        }
        let statement = archive.store().node(version.task.statement)?;
        let expected = Some(Expected { statement, image: version.image.clone() });
        let withhold = archive.ledger().is_hidden(version.tests_files);
        let benchmark = archive.ledger().benchmark(&version.task.benchmark).cloned();
        Ok(Self { task, expected, withhold, benchmark })
    }

    pub(crate) fn usual_sandbox(&self) -> benchproof_sandbox::Kind {
        let pinned = self.expected.as_ref().and_then(|expected| expected.image.as_ref());
        let has_image = pinned.map_or(!self.task.runs_on_host(), |it| it.pinned().is_some());
        if has_image { benchproof_sandbox::Kind::Docker } else { benchproof_sandbox::Kind::Builtin }
    }
}
