//! From a task's folder to its record: images pinned, and secrets committed to.

use benchproof_archive::{Archive, Draft};
use benchproof_formats::task::{TaskFolder, TestsImage, drift};
use benchproof_objects::{Files, Held, Objects, Source};
use benchproof_rules::records::{Replay, Scorer, SelfCheck, Task};
use benchproof_rules::{Label, ScorerVersion, TaskVersion};
use benchproof_sandbox::{Kind, Root, Sandbox};

use crate::error::{Error, Result};
use crate::{Inputs, gate};

/// Where a task's agent, and its tests, run.
#[derive(Clone, Debug)]
pub(super) struct Roots {
    agent: Root,
    tests: Root,
}

impl Roots {
    /// Pulls or builds what is missing.
    pub(super) fn pin(sandbox: &dyn Sandbox, folder: &TaskFolder) -> Result<Self> {
        let on_host = sandbox.kind() == Kind::Builtin;
        if on_host && !folder.has_setup_script() && folder.agent().image.is_some() {
            return Err(Error::NeedsImage);
        }
        let agent = Root::of_task(sandbox, folder)?;
        let tests = match folder.tests_image() {
            TestsImage::Named(name) if !on_host => Root::Image(sandbox.pin(&name)?),
            TestsImage::Built => {
                let statement = Objects::new().put_node(&folder.statement())?;
                let name = format!("localhost/benchproof-tests:{}", statement.id().short());
                Root::Image(sandbox.build(&name, folder.tests_files())?)
            }
            TestsImage::Named(_) | TestsImage::SameAsAgent => agent.clone(),
        };
        Ok(Self { agent, tests })
    }

    /// For grading these artifacts before the task is in any store.
    pub(super) fn inputs(
        &self,
        folder: &TaskFolder,
        scorer: ScorerVersion,
        artifacts: Files,
    ) -> Result<Inputs> {
        Ok(Inputs {
            scorer,
            tests: folder.tests(Objects::new().put_files(folder.tests_files())?.into()),
            tests_files: folder.tests_files().clone(),
            artifacts,
            root: self.tests.clone(),
            environment: folder.environment(),
        })
    }
}

/// A task's next record, not yet self-checked.
pub(super) struct Candidate {
    pub(super) task: Task,
    pub(super) draft: Draft,
}

impl Candidate {
    /// `roots` is an error, with the reason, for a task that cannot be replayed. Content that has
    /// not changed keeps its commitment, so that adding a task again regrades nothing. Tests that
    /// are hidden stay so, whatever `withhold` says: only a reveal opens them.
    pub(super) fn new(
        archive: &Archive,
        benchmark: &Label,
        folder: &TaskFolder,
        roots: std::result::Result<&Roots, &str>,
        withhold: bool,
    ) -> Result<Self> {
        gate::Settings::of_tests(folder.tests_files())?;
        let ledger = archive.ledger();
        let mut earlier: Vec<&TaskVersion> =
            ledger.task_versions().filter(|version| version.task.name == folder.name).collect();
        earlier.sort_by_key(|version| version.index);
        let mut draft = Draft::default();
        let holds = |held: Held, files: &Files| {
            held.is_withheld() && archive.files(held).is_ok_and(|known| known == *files)
        };
        let mut commit = |files: &Files, known: Vec<Held>| {
            let same = known.into_iter().find(|held| holds(*held, files));
            same.map_or_else(|| Held::withhold(files, &mut draft.withheld), Ok)
        };

        let solution = Some(folder.solution_files()).filter(|files| !files.is_empty());
        let solutions = earlier.iter().rev().filter_map(|version| version.task.solution);
        let solution = solution.map(|files| commit(files, solutions.collect())).transpose()?;

        let earlier_tests: Vec<Held> = earlier.iter().rev().map(|it| it.tests_files).collect();
        let is_answer_key = folder.scorer() == Scorer::Edges && !folder.is_public_example();
        let stays_withheld = earlier_tests.first().is_some_and(|latest| {
            ledger.is_hidden(*latest) || holds(*latest, folder.tests_files())
        });
        let tests_files = match withhold || is_answer_key || stays_withheld {
            true => commit(folder.tests_files(), earlier_tests)?,
            false => draft.objects.put_files(folder.tests_files())?.into(),
        };

        let objects = &mut draft.objects;
        let mut image_of = |root: &Root| {
            let image = root.to_record(objects)?;
            objects.put_node(&image)
        };
        let (image, replay) = match roots {
            Ok(Roots { agent, tests }) => {
                (Some(image_of(agent)?), Replay::Possible { image: image_of(tests)? })
            }
            Err(reason) => (None, Replay::Refused { reason: reason.to_owned() }),
        };
        let task = Task {
            benchmark: benchmark.clone(),
            name: folder.name.clone(),
            files: objects.put_files(&folder.agent_files())?,
            statement: objects.put_node(&folder.statement())?,
            tests: objects.put_node(&folder.tests(tests_files))?,
            solution,
            image,
            replay,
            self_check: SelfCheck::Skipped,
            scored: !folder.is_public_example(),
        };
        Ok(Self { task, draft })
    }

    /// In words, how it differs from a version in the store, leaving the self-check aside.
    pub(super) fn changes(&self, archive: &Archive, known: &Task) -> Result<Vec<String>> {
        let new = &self.task;
        let known_statement = archive.store().node(known.statement)?;
        let drift = drift(&known_statement, &self.draft.objects.node(new.statement)?);
        let others = [
            (drift.is_empty() && known.files != new.files, "files changed, but not the statement"),
            (known.tests != new.tests, "the tests changed"),
            (known.solution != new.solution, "the solution changed"),
            (known.image != new.image || known.replay != new.replay, "the image changed"),
        ];
        let others =
            others.into_iter().filter(|(differs, _)| *differs).map(|(_, what)| what.into());
        Ok(drift.iter().map(ToString::to_string).chain(others).collect())
    }
}
