//! Tasks whose tests gave one submission different rewards.

use std::collections::{BTreeMap, HashSet};

use benchproof_rules::records::SubmissionId;
use benchproof_rules::{Ledger, LoggedGrade, TaskVersion};

#[derive(Clone, Debug)]
pub struct Flaky<'a> {
    pub task: &'a TaskVersion,
    /// How many of its derivations were scored more than once.
    pub repeated: u64,
    /// For each derivation that disagreed: its first submission, and its scored grades.
    pub disagreements: Vec<(SubmissionId, Vec<&'a LoggedGrade>)>,
}

/// Under each task's current tests, sorted by benchmark and name. A grader that disagrees
/// with itself counts too; errors and void grades do not.
pub fn flaky_tasks(ledger: &Ledger) -> Vec<Flaky<'_>> {
    let (mut tasks, mut seen) = (BTreeMap::new(), HashSet::new());
    for run in ledger.submitted_runs() {
        let scored = ledger.grades_on(&run).filter(|it| it.outcome.score().is_some());
        let scored: Vec<&LoggedGrade> = scored.collect();
        if scored.len() < 2 || !seen.insert((run.task.slot, run.derivation())) {
            continue;
        }
        let name = (&run.task.task.benchmark, &run.task.task.name);
        let steady = || Flaky { task: run.task, repeated: 0, disagreements: Vec::new() };
        let flaky = tasks.entry(name).or_insert_with(steady);
        flaky.repeated += 1;
        if scored.windows(2).any(|pair| pair[0].outcome.reward() != pair[1].outcome.reward()) {
            flaky.disagreements.push((run.submission.id, scored));
        }
    }
    tasks.into_values().filter(|flaky| !flaky.disagreements.is_empty()).collect()
}
