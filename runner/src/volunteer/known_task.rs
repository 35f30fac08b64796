//! What a log knows of a task that is about to be run.

use benchproof_archive::Archive;
use benchproof_archive::hub::Client;
use benchproof_archive::hub::wire::HeldClaim;
use benchproof_formats::task::TaskFolder;
use benchproof_objects::{Layered, Objects, Source};
use benchproof_rules::TaskVersion;
use benchproof_rules::records::{Benchmark, Body};
use benchproof_sandbox::Kind;

use super::error::{Error, Result};
use super::host::Host;
use crate::{Expected, Workers};

pub struct KnownTask {
    pub task: TaskFolder,
    pub expected: Option<Expected>,
    pub withhold: bool,
    /// The log refuses a run of it that is withheld.
    pub must_publish: bool,
    pub benchmark: Option<Benchmark>,
}

impl KnownTask {
    /// If the store has the same statement, its exact files are used: a checkout may have changed
    /// line ends and lost executable bits.
    pub fn new(mut task: TaskFolder, archive: Option<&Archive>) -> Result<Self> {
        let statement = Objects::new().put_node(&task.statement())?;
        let all = archive.iter().flat_map(|archive| archive.ledger().tasks());
        let likeness =
            |it: &&TaskVersion| (it.task.statement == statement, it.task.name == task.name);
        let best = all.filter(|it| likeness(it) != (false, false)).max_by_key(likeness);
        let Some((archive, version)) = archive.zip(best) else {
            return Ok(Self {
                task,
                expected: None,
                withhold: false,
                must_publish: false,
                benchmark: None,
            });
        };
        if likeness(&version) == (true, true) {
            let mut files = archive.store().files(version.task.files)?;
            files.add_folder("solution", task.solution_files())?;
            task = TaskFolder::new(&task.name, files)?;
        }
        let expected = Some(Expected::of(&version.task, archive.store())?);
        let withhold = archive.ledger().hides_runs_of(version);
        let must_publish = !withhold && archive.ledger().rules().withholds_only_for_tests();
        let benchmark = archive.ledger().benchmark(&version.task.benchmark).cloned();
        Ok(Self { task, expected, withhold, must_publish, benchmark })
    }

    /// Fetches a claim's task by id, with the proof that it is in the log.
    pub(super) fn of_claim(hub: &Client, held: &HeldClaim) -> Result<Self> {
        let (entry, nodes) = hub.record(held.task_id)?;
        let record = match &entry.record.body {
            Body::Task(task) if task.name == held.cell.task => task,
            _ => return Err(Error::WrongTask),
        };
        let files = hub.tree(record.files.into(), &nodes)?;
        let expected = Some(Expected::of(record, &Layered(&nodes, hub))?);
        let task = TaskFolder::new(&record.name, files)?;
        Ok(Self { task, expected, withhold: held.withhold, must_publish: false, benchmark: None })
    }

    /// How many of `tasks` to run at once.
    pub(super) fn workers<'a>(
        host: &dyn Host,
        asked: Workers,
        tasks: impl Iterator<Item = &'a Self> + Clone,
    ) -> Result<usize> {
        let Some(first) = tasks.clone().next() else { return Ok(1) };
        let limits = tasks.map(|known| known.task.agent().limits);
        Ok(asked.count(host.sandbox(first.usual_sandbox())?, limits)?)
    }

    pub fn usual_sandbox(&self) -> Kind {
        let pinned = self.expected.as_ref().and_then(|expected| expected.image.as_ref());
        let has_image = pinned.map_or(!self.task.runs_on_host(), |it| it.pinned().is_some());
        if has_image { Kind::Docker } else { Kind::Builtin }
    }
}
