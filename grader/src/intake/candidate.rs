//! From a task's folder to its record, with its secrets committed to.

use std::path::Path;

use benchproof_archive::{Archive, Draft};
use benchproof_formats::task::{TaskFolder, drift};
use benchproof_formats::{Bulk, Contents};
use benchproof_objects::{Files, Held, Layered, Objects, RelativePath, Source};
use benchproof_rules::Label;
use benchproof_rules::records::{Container, Processes, Replay, Scorer, SelfCheck, Task, Tests};
use benchproof_rules::task::PATCH_ARTIFACT;
use benchproof_sandbox::Root;

use super::earlier;
use super::error::Result;
use super::setting::Setting;
use crate::{Error, gate, reference};

/// A task's next record, not yet self-checked.
pub(super) struct Candidate {
    pub(super) task: Task,
    pub(super) draft: Draft,
    /// The content of `task.solution`.
    solution: Files,
    /// The node of `task.tests`.
    pub(super) tests: Tests,
}

impl Candidate {
    /// Content that has not changed keeps its commitment, so that adding a task again regrades nothing. Tests that
    /// are hidden stay so, whatever `withhold` says: only a reveal opens them.
    pub(super) fn new(
        archive: &Archive,
        benchmark: &Label,
        folder: &TaskFolder,
        setting: &Setting,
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
        let known_tests = earlier.iter().map(|version| version.tests_files);
        let same = earlier::commitment(archive, known_tests, |it| it == tests)?.map(|it| it.0);
        let known = archive.ledger().task(benchmark, &folder.name);
        let own = known.map(|it| it.tests_files);
        // With their recorded downloads, if they have any.
        let has_them = |held: Held| {
            Ok::<_, super::IntakeError>(archive.files_unless_lost(held)?.as_ref() == Some(tests))
        };
        let in_public = match own.filter(|held| !held.is_withheld()) {
            Some(held) if has_them(held)? => held,
            _ => Held::from(Objects::new().put_files(tests)?),
        };
        // Another benchmark's task of this name may have the same tests, and hide them.
        let latest = earlier.iter().max_by_key(|it| it.index).map(|it| it.tests_files);
        let keeps_hiding = |held: Held| archive.ledger().is_hidden(held) || Some(held) == same;
        let stays_withheld =
            own != Some(in_public) && own.into_iter().chain(latest).any(keeps_hiding);
        let is_answer_key = folder.scorer() == Scorer::Edges && !folder.is_public_example();
        let tests_files = match (withhold || is_answer_key || stays_withheld, same) {
            (true, Some(same)) => same,
            (false, _) if own == Some(in_public) => {
                // Stored again, which heals any that are lost.
                draft.objects.put_files(tests).map(|_| in_public)?
            }
            (hidden, _) => draft.hold(tests, hidden)?,
        };

        let objects = &mut draft.objects;
        let mut image_of = |root: &Root| {
            let image = root.to_record(objects)?;
            objects.put_node(&image)
        };
        let (image, replay) =
            (image_of(&setting.agent)?, Replay::Possible { image: image_of(&setting.tests)? });
        let mut tests = setting.tests(folder, tests_files, objects)?;
        let known_tests = known.map(|it| archive.store().node(it.task.tests)).transpose()?;
        if let Some((new, known)) =
            tests.container.as_mut().zip(known_tests.and_then(|it| it.container))
        {
            new.processes = known.processes;
        }
        let task = Task {
            benchmark: benchmark.clone(),
            name: folder.name.clone(),
            files: objects.put_files(&folder.agent_files())?,
            statement: objects.put_node(&folder.statement())?,
            tests: objects.put_node(&tests)?,
            solution,
            image: Some(image),
            replay,
            self_check: SelfCheck::Skipped,
            scored: !folder.is_public_example(),
            network: setting.network.clone(),
            services: setting.stack.as_ref().map(|it| it.to_record(objects)).transpose()?,
        };
        Ok(Self { task, draft, solution: solution_files, tests })
    }

    /// What its tests have downloaded before.
    pub(super) fn recorded(&self, archive: &Archive) -> Result<Bulk<'static>> {
        let store = archive.store();
        let public = Layered(&self.draft.objects, store);
        let private = Layered(&self.draft.withheld, store.withheld());
        Ok(Bulk::of(self.tests.files, &public, &private)?.to_owned()?)
    }

    /// Stores what a run of the tests has shown. Returns whether that changes them.
    pub(super) fn keep_findings(
        &mut self,
        archive: &Archive,
        folder: &TaskFolder,
        recorded: &Bulk<'_>,
        processes: Processes,
    ) -> Result<bool> {
        if recorded.ids() != self.recorded(archive)?.ids() {
            let hidden = archive.ledger().is_hidden(self.tests.files);
            self.tests.files = self.draft.hold_with(folder.tests_files(), recorded, hidden)?;
        }
        self.tests.container = self.tests.container.map(|it| Container { processes, ..it });
        let tests = self.draft.objects.put_node(&self.tests)?;
        Ok(std::mem::replace(&mut self.task.tests, tests) != tests)
    }

    /// Whether runs hand in a patch or a layer, and the solution has none yet to compare them with.
    pub(super) fn lacks_reference(&self, folder: &TaskFolder) -> bool {
        let holds_patch = |it: &RelativePath| Path::new(PATCH_ARTIFACT).starts_with(it.as_str());
        let lacks_it = match folder.shares_container() {
            true => reference::tools_in(&self.solution).is_none(),
            false => {
                folder.artifacts().iter().any(holds_patch)
                    && reference::patch_in(&self.solution).is_none()
            }
        };
        lacks_it && folder.scorer().runs_tests() && self.solution.get("solve.sh").is_some()
    }

    /// Forgets what the oracle handed in, which other files or another image may have outdated.
    pub(super) fn forget_reference(&mut self) {
        self.solution = reference::as_given(&self.solution);
    }

    /// Keeps the oracle's patch or layers with the solution. Returns whether there are any.
    pub(super) fn keep_reference(
        &mut self,
        archive: &Archive,
        folder: &TaskFolder,
        handed_in: &Contents<'static>,
    ) -> Result<bool> {
        let Some(Contents { files, bulk }) = reference::with_oracles(folder, handed_in)? else {
            return Ok(false);
        };
        let is_same = |known: &Files| *known == files && !folder.shares_container();
        if earlier::commitment(archive, self.task.solution, is_same)?.is_none() {
            self.task.solution = Some(self.draft.hold_with(&files, &bulk, true)?);
        }
        self.solution = files;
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
            (known.services != new.services, "the services changed"),
            (known.network != new.network, "the network changed"),
        ];
        let others =
            others.into_iter().filter(|(differs, _)| *differs).map(|(_, what)| what.into());
        Ok(drift.iter().map(ToString::to_string).chain(others).collect())
    }
}
