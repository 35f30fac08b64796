//! From a task's folder to its record: images pinned, and secrets committed to.

use std::path::Path;

use benchproof_archive::{Archive, Draft};
use benchproof_formats::task::{TaskFolder, TestsImage, drift};
use benchproof_objects::{Files, Held, Objects, RelativePath, Source};
use benchproof_rules::records::{Replay, Scorer, SelfCheck, Task};
use benchproof_rules::task::PATCH_ARTIFACT;
use benchproof_rules::{Label, ScorerVersion};
use benchproof_sandbox::{Cancel, Kind, Root, Sandbox, Session, Spec};

use super::earlier;
use super::error::Result;
use crate::{Error, Inputs, gate, reference};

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
            return Err(Error::NeedsImage.into());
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

    /// The agent's sandbox as the agent finds it, for looking at.
    pub(super) fn start_agents(
        &self,
        sandbox: &dyn Sandbox,
        folder: &TaskFolder,
    ) -> Result<Session> {
        let phase = folder.agent();
        Ok(sandbox.start(&Spec {
            env: phase.env.clone(),
            workdir: phase.workdir.clone(),
            user: phase.user.clone(),
            start_timeout: phase.build_timeout,
            ..Spec::new(self.agent.clone())
        })?)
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
            cancel: Cancel::default(),
        })
    }
}

/// A task's next record, not yet self-checked.
pub(super) struct Candidate {
    pub(super) task: Task,
    pub(super) draft: Draft,
    /// The content of `task.solution`.
    solution: Files,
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
        gate::Settings::of_tests(folder.tests_files()).map_err(Error::from)?;
        let earlier = earlier::versions(archive, benchmark, &folder.name);
        let mut draft = Draft::default();

        let given = reference::as_given(folder.solution_files());
        let solutions = earlier.iter().filter_map(|version| version.task.solution);
        let same = earlier::commitment(archive, solutions, |it| reference::as_given(it) == given)?;
        let (solution, solution_files) = match same {
            _ if given.is_empty() => (None, given),
            Some((held, files)) => (Some(held), files),
            None => (Some(Held::withhold(&given, &mut draft.withheld)?), given),
        };

        let tests = folder.tests_files();
        let in_public = Held::from(Objects::new().put_files(tests)?);
        let known_tests = earlier.iter().map(|version| version.tests_files);
        let same = earlier::commitment(archive, known_tests, |it| it == tests)?.map(|it| it.0);
        let own = archive.ledger().task(benchmark, &folder.name).map(|it| it.tests_files);
        // Another benchmark's task of this name may have the same tests, and hide them.
        let latest = earlier.iter().max_by_key(|it| it.index).map(|it| it.tests_files);
        let keeps_hiding = |held: Held| archive.ledger().is_hidden(held) || Some(held) == same;
        let stays_withheld =
            own != Some(in_public) && own.into_iter().chain(latest).any(keeps_hiding);
        let is_answer_key = folder.scorer() == Scorer::Edges && !folder.is_public_example();
        let tests_files = match (withhold || is_answer_key || stays_withheld, same) {
            (true, Some(same)) => same,
            (hidden, _) => draft.hold(tests, hidden)?,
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
        Ok(Self { task, draft, solution: solution_files })
    }

    /// Whether runs hand in a patch, and the solution has none yet to compare them with.
    pub(super) fn lacks_reference(&self, folder: &TaskFolder) -> bool {
        let holds_patch = |it: &RelativePath| Path::new(PATCH_ARTIFACT).starts_with(it.as_str());
        folder.scorer().runs_tests()
            && folder.artifacts().iter().any(holds_patch)
            && self.solution.get("solve.sh").is_some()
            && reference::patch_in(&self.solution).is_none()
    }

    /// Forgets the oracle's patch, which other files or another image may have outdated.
    pub(super) fn forget_reference(&mut self) {
        self.solution = reference::as_given(&self.solution);
    }

    /// Keeps the patch among the oracle's artifacts with the solution. Returns whether there is one.
    pub(super) fn keep_reference(&mut self, archive: &Archive, artifacts: &Files) -> Result<bool> {
        let Some(solution) = reference::with_oracles_patch(&self.solution, artifacts)? else {
            return Ok(false);
        };
        if earlier::commitment(archive, self.task.solution, |known| *known == solution)?.is_none() {
            self.task.solution = Some(Held::withhold(&solution, &mut self.draft.withheld)?);
        }
        self.solution = solution;
        Ok(true)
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
