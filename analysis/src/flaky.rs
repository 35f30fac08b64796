//! Tasks whose tests gave one submission different rewards.

use std::collections::{BTreeMap, HashSet};

use benchproof_objects::Id;
use benchproof_rules::{Ledger, TaskVersion, Verdict};

#[derive(Clone, Debug)]
pub struct Flaky<'a> {
    pub task: &'a TaskVersion,
    /// How many of its derivations were scored more than once.
    pub repeated: u64,
    /// For each derivation that disagreed: its first submission, and its scored grades.
    pub disagreements: Vec<(Id, Vec<&'a Verdict>)>,
}

/// Under each task's current tests, sorted by benchmark and name. A grader that disagrees
/// with itself counts too; errors and void grades do not.
pub fn flaky_tasks(ledger: &Ledger) -> Vec<Flaky<'_>> {
    let (mut tasks, mut seen) = (BTreeMap::new(), HashSet::new());
    for trial in ledger.trials() {
        let scored = ledger.verdicts_on(&trial).filter(|it| it.outcome.score().is_some());
        let scored: Vec<&Verdict> = scored.collect();
        if scored.len() < 2 || !seen.insert((trial.task.slot, trial.derivation())) {
            continue;
        }
        let name = (&trial.task.task.benchmark, &trial.task.task.name);
        let steady = || Flaky { task: trial.task, repeated: 0, disagreements: Vec::new() };
        let flaky = tasks.entry(name).or_insert_with(steady);
        flaky.repeated += 1;
        if scored.windows(2).any(|pair| pair[0].outcome.reward() != pair[1].outcome.reward()) {
            flaky.disagreements.push((trial.attempt.id, scored));
        }
    }
    tasks.into_values().filter(|flaky| !flaky.disagreements.is_empty()).collect()
}
