//! Benchmarks and their tasks.

use std::collections::{BTreeMap, BTreeSet};

use benchproof_objects::{Held, Link, Node, Source};
use serde::{Deserialize, Serialize};

use crate::ledger::admit::NewEntry;
use crate::ledger::history::History;
use crate::ledger::refusal::require;
use crate::records::{
    Benchmark, Derivation, Image, Limits, Measure, Replay, Scorer, Statement, Task, TaskId, Tests,
};
use crate::{Label, Ledger, Refusal, ScorerVersion};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Catalogue {
    #[serde(with = "super::snapshot::as_json")]
    benchmarks: BTreeMap<Label, History<Benchmark>>,
    /// For each benchmark and task name, the task's versions. `None` stands for a `retire` entry.
    slots: Vec<History<Option<TaskVersion>>>,
    by_name: BTreeMap<(Label, Label), Slot>,
    by_statement: BTreeMap<Link<Statement>, BTreeSet<Slot>>,
    /// The first task version to pair these tests with this image.
    gradable: BTreeMap<(Link<Tests>, Link<Image>), TaskVersion>,
}

/// A task within a benchmark, through all its versions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Slot(usize);

/// A task record, with what the rules need from the nodes that it links.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskVersion {
    pub slot: Slot,
    pub index: u64,
    pub id: TaskId,
    #[serde(with = "super::snapshot::as_json")]
    pub task: Task,
    /// The agent's limits.
    pub limits: Limits,
    pub image: Option<Image>,
    pub tests_files: Held,
    pub scorer: Scorer,
    /// The scorer in force when these tests first entered with this image.
    pub(crate) tests_scorer: ScorerVersion,
}

/// A task record, with what the check read from the nodes that it links.
pub(crate) struct CheckedTask<'a> {
    task: &'a Task,
    limits: Limits,
    image: Option<Image>,
    tests_files: Held,
    scorer: Scorer,
}

impl TaskVersion {
    /// A run's scorer is the one in force when the later of its submission and its tests entered.
    /// So new rules regrade nothing by themselves.
    pub(crate) fn scorer_for(&self, at_submission: ScorerVersion) -> ScorerVersion {
        self.tests_scorer.max(at_submission)
    }
}

impl Ledger {
    pub fn benchmark(&self, name: &str) -> Option<&Benchmark> {
        self.catalogue.benchmarks.get(name)?.current(&self.annulled)
    }

    /// The position of a benchmark's current record.
    pub fn benchmark_entry(&self, name: &str) -> Option<u64> {
        Some(self.catalogue.benchmarks.get(name)?.standing(&self.annulled).next_back()?.0)
    }

    /// The positions of a task's current record or retirement, and of its latest quarantine.
    pub fn task_entries(&self, benchmark: &Label, name: &Label) -> Vec<u64> {
        let Some(slot) = self.catalogue.by_name.get(&(benchmark.clone(), name.clone())) else {
            return Vec::new();
        };
        let latest = self.catalogue.slots[slot.0].standing(&self.annulled).next_back();
        latest.map(|(index, _)| index).into_iter().chain(self.quarantine_entry(*slot)).collect()
    }

    /// Sorted by name.
    pub fn benchmarks(&self) -> impl Iterator<Item = &Benchmark> {
        self.catalogue.benchmarks.values().filter_map(|history| history.current(&self.annulled))
    }

    /// The current version of each task that is not retired, sorted by benchmark and name.
    pub fn tasks(&self) -> impl Iterator<Item = &TaskVersion> {
        self.catalogue.by_name.values().filter_map(|slot| self.task_in(*slot))
    }

    pub fn task(&self, benchmark: &Label, name: &Label) -> Option<&TaskVersion> {
        self.task_in(*self.catalogue.by_name.get(&(benchmark.clone(), name.clone()))?)
    }

    pub(crate) fn current_task(
        &self,
        benchmark: &Label,
        name: &Label,
    ) -> Result<&TaskVersion, Refusal> {
        let unknown = || Refusal::UnknownTask { benchmark: benchmark.clone(), task: name.clone() };
        self.task(benchmark, name).ok_or_else(unknown)
    }

    /// `None` if it is retired.
    pub fn task_in(&self, slot: Slot) -> Option<&TaskVersion> {
        self.catalogue.slots.get(slot.0)?.current(&self.annulled)?.as_ref()
    }

    /// Every version of every task, retired or not.
    pub fn task_versions(&self) -> impl Iterator<Item = &TaskVersion> {
        self.catalogue.by_name.values().flat_map(|slot| self.versions_in(*slot))
    }

    /// Oldest first.
    pub fn versions_in(&self, slot: Slot) -> impl DoubleEndedIterator<Item = &TaskVersion> {
        let history = self.catalogue.slots.get(slot.0).into_iter();
        history
            .flat_map(|history| history.standing(&self.annulled))
            .filter_map(|(_, task)| task.as_ref())
    }

    /// For each task that has ever had this statement, its latest version with it.
    pub(crate) fn tasks_stating(&self, statement: Link<Statement>) -> Vec<&TaskVersion> {
        let slots = self.catalogue.by_statement.get(&statement).into_iter().flatten();
        let latest = |slot: &Slot| {
            self.versions_in(*slot).rfind(|version| version.task.statement == statement)
        };
        slots.filter_map(latest).collect()
    }

    /// A task, current or not, that has the derivation's tests and image.
    pub(crate) fn task_graded_by(&self, derivation: &Derivation) -> Option<&TaskVersion> {
        self.catalogue.gradable.get(&(derivation.tests, derivation.image))
    }

    pub(crate) fn check_benchmark(&self, benchmark: &Benchmark) -> Result<(), Refusal> {
        let is_gate_only =
            |it: &TaskVersion| it.scorer == Scorer::Gate && it.task.benchmark == benchmark.name;
        require(
            benchmark.measure == Measure::PassRate || !self.tasks().any(is_gate_only),
            Refusal::GateWithIq,
        )
    }

    pub(crate) fn apply_benchmark(&mut self, at: NewEntry, benchmark: &Benchmark) {
        let history = self.catalogue.benchmarks.entry(benchmark.name.clone()).or_default();
        history.push(at.index, benchmark.clone());
    }

    pub(crate) fn check_task<'a>(
        &self,
        task: &'a Task,
        nodes: &impl Source,
    ) -> Result<CheckedTask<'a>, Refusal> {
        let Some(benchmark) = self.benchmark(&task.benchmark) else {
            return Err(Refusal::UnknownBenchmark(task.benchmark.clone()));
        };
        require(task.solution.is_none_or(Held::is_withheld), Refusal::PublicSolution)?;
        let limits = nodes.node(task.statement)?.limits;
        let tests = nodes.node(task.tests)?;
        require(tests.stored_version() <= self.rules().node_version(), Refusal::NeedsUpgrade)?;
        let Tests { files: tests_files, scorer, .. } = tests;
        require(
            benchmark.measure == Measure::PassRate || scorer != Scorer::Gate,
            Refusal::GateWithIq,
        )?;
        let image = task.image.map(|image| nodes.node(image)).transpose()?;
        if let Replay::Possible { image: tests_image } = task.replay {
            require(image.is_some(), Refusal::NoImage)?;
            nodes.node(tests_image)?;
        }
        Ok(CheckedTask { task, limits, image, tests_files, scorer })
    }

    pub(crate) fn apply_task(&mut self, at: NewEntry, checked: CheckedTask<'_>) {
        let CheckedTask { task, limits, image, tests_files, scorer } = checked;
        let in_force = self.rules().scorer();
        self.disclosure.commit(task.solution.into_iter().chain([tests_files]));
        let Catalogue { slots, by_name, by_statement, gradable, .. } = &mut self.catalogue;
        let slot =
            *by_name.entry((task.benchmark.clone(), task.name.clone())).or_insert_with(|| {
                slots.push(History::default());
                Slot(slots.len() - 1)
            });
        by_statement.entry(task.statement).or_default().insert(slot);
        let (index, id, task) = (at.index, TaskId::new(at.id), task.clone());
        let mut version = TaskVersion {
            slot,
            index,
            id,
            task,
            limits,
            image,
            tests_files,
            scorer,
            tests_scorer: in_force,
        };
        if let Replay::Possible { image } = version.task.replay {
            let first =
                gradable.entry((version.task.tests, image)).or_insert_with(|| version.clone());
            version.tests_scorer = first.tests_scorer;
        }
        slots[slot.0].push(index, Some(version));
    }

    pub(crate) fn apply_retire(&mut self, at: NewEntry, slot: Slot) {
        self.catalogue.slots[slot.0].push(at.index, None);
    }
}
