//! Benchmarks and their tasks.

use std::collections::{BTreeMap, BTreeSet};

use benchproof_objects::{Held, Id, Link, Source};
use serde::{Deserialize, Serialize};

use crate::ledger::admit::Place;
use crate::ledger::history::History;
use crate::ledger::refusal::require;
use crate::records::{
    Benchmark, Derivation, Image, Limits, Measure, Replay, Retire, Scorer, Statement, Task, Tests,
};
use crate::{Label, Ledger, Refusal};

/// The version of the scorers that the rules call for.
pub const SCORER_VERSION: u32 = 1;
const NO_IQ: &str = "a task with the gate alone belongs in a benchmark that shows a pass rate";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Catalogue {
    benchmarks: BTreeMap<Label, History<Benchmark>>,
    /// One for each benchmark and task name. `None` is a retirement.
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
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskVersion {
    pub slot: Slot,
    pub index: u64,
    pub id: Id,
    pub task: Task,
    /// The agent's.
    pub limits: Limits,
    pub image: Option<Image>,
    pub tests_files: Held,
    pub(crate) gate_only: bool,
}

impl TaskVersion {
    /// How these artifacts are graded, if the task can be replayed.
    pub fn derivation(&self, artifacts: Held) -> Option<Derivation> {
        let Replay::Possible { image } = self.task.replay else { return None };
        Some(Derivation {
            tests: self.task.tests,
            image,
            artifacts,
            scorer_version: SCORER_VERSION,
        })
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
    pub fn task_graded_by(&self, derivation: &Derivation) -> Option<&TaskVersion> {
        self.catalogue.gradable.get(&(derivation.tests, derivation.image))
    }

    pub(crate) fn admit_benchmark(
        &mut self,
        at: Place,
        benchmark: &Benchmark,
    ) -> Result<(), Refusal> {
        let is_gate_only = |it: &TaskVersion| it.gate_only && it.task.benchmark == benchmark.name;
        require(benchmark.measure == Measure::PassRate || !self.tasks().any(is_gate_only), NO_IQ)?;
        let history = self.catalogue.benchmarks.entry(benchmark.name.clone()).or_default();
        history.push(at.index, benchmark.clone());
        Ok(())
    }

    pub(crate) fn admit_task(
        &mut self,
        at: Place,
        task: &Task,
        nodes: &impl Source,
    ) -> Result<(), Refusal> {
        let Some(benchmark) = self.benchmark(&task.benchmark) else {
            return Err(Refusal::UnknownBenchmark(task.benchmark.clone()));
        };
        require(task.solution.is_none_or(Held::is_withheld), "a solution is always withheld")?;
        let limits = nodes.node(task.statement)?.limits;
        let Tests { files: tests_files, scorer, .. } = nodes.node(task.tests)?;
        let gate_only = scorer == Scorer::Gate;
        require(benchmark.measure == Measure::PassRate || !gate_only, NO_IQ)?;
        let image = task.image.map(|image| nodes.node(image)).transpose()?;
        if let Replay::Possible { image: tests_image } = task.replay {
            require(image.is_some(), "a task that can be replayed has an image")?;
            nodes.node(tests_image)?;
        }

        self.disclosure.commit(task.solution.into_iter().chain([tests_files]));
        let Catalogue { slots, by_name, by_statement, gradable, .. } = &mut self.catalogue;
        let slot =
            *by_name.entry((task.benchmark.clone(), task.name.clone())).or_insert_with(|| {
                slots.push(History::default());
                Slot(slots.len() - 1)
            });
        by_statement.entry(task.statement).or_default().insert(slot);
        let (index, id, task) = (at.index, at.id, task.clone());
        let version = TaskVersion { slot, index, id, task, limits, image, tests_files, gate_only };
        if let Replay::Possible { image } = version.task.replay {
            gradable.entry((version.task.tests, image)).or_insert_with(|| version.clone());
        }
        slots[slot.0].push(index, Some(version));
        Ok(())
    }

    pub(crate) fn admit_retire(&mut self, at: Place, retire: &Retire) -> Result<(), Refusal> {
        let slot = self.current_task(&retire.benchmark, &retire.name)?.slot;
        self.catalogue.slots[slot.0].push(at.index, None);
        Ok(())
    }
}
