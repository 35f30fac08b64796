//! Checking grades beyond their signatures: against their own reports, or by running them again.

use std::collections::BTreeMap;

use benchproof_evidence::records::{
    Cause, Derivation, Fault, Grade, Outcome, REPORTS_FOLDER, Record, Task, Tests,
};
use benchproof_ledger::scorers;
use benchproof_store::{Error, Files, Held, Id, Link, Objects, Source};
use rayon::prelude::*;

use crate::report::NotReplayed;
use crate::{Failure, Report, Result};

/// Grades are rescored in batches, in the order of the log, which is most often that of the packs.
const BATCH: usize = 1024;

/// A grade for the caller to run again, in a sandbox of its own.
#[non_exhaustive]
pub struct ReplayJob<'a> {
    /// The id of the grade's record.
    pub id: Id,
    pub grade: &'a Grade,
    pub derivation: &'a Derivation,
    pub task: &'a Task,
    /// The audited objects, among them the derivation's closure.
    pub objects: &'a dyn Source,
}

/// What the tests gave this time, or why they could not be run, such as an image that is lacking.
pub type Replayed = std::result::Result<Outcome, String>;

pub(crate) struct Replay<'a> {
    pub(crate) count: usize,
    pub(crate) seed: Vec<u8>,
    pub(crate) run: &'a mut dyn FnMut(&ReplayJob<'_>) -> Replayed,
}

pub(crate) struct Candidate {
    pub(crate) index: u64,
    pub(crate) grade: Id,
    pub(crate) task: Id,
}

impl Replay<'_> {
    pub(crate) fn run(
        &mut self,
        objects: &impl Source,
        mut grades: Vec<Candidate>,
        report: &mut Report,
    ) -> Result<()> {
        grades
            .sort_by_cached_key(|found| Id::of(&[&self.seed[..], found.grade.as_bytes()].concat()));
        grades.dedup_by_key(|found| found.grade);
        for found in grades.into_iter().take(self.count) {
            if let Err(error) = self.one(objects, &found, report) {
                report.note_entry(found.index, error)?;
            }
        }
        Ok(())
    }

    fn one(
        &mut self,
        objects: &impl Source,
        found: &Candidate,
        report: &mut Report,
    ) -> Result<(), Error> {
        let (id, (grade, derivation)) = (found.grade, read_grade(objects, found.grade)?);
        let task = objects.node(Link::<Record<Task>>::new(found.task))?.body;
        match (self.run)(&ReplayJob {
            id,
            grade: &grade,
            derivation: &derivation,
            task: &task,
            objects,
        }) {
            Err(reason) => report.unseen.not_replayed.push(NotReplayed { grade: id, reason }),
            Ok(outcome) if confirms(&outcome, &grade.outcome) => report.checked.replayed += 1,
            Ok(outcome) => {
                let (signed, found) = (grade.outcome.to_string(), outcome.to_string());
                report.failures.push(Failure::Replay { grade: id, signed, found });
            }
        }
        Ok(())
    }
}

/// A 0 for a patch that kept the tests from finishing. The grader tells that from its own faults
/// by running the reference solution, which an auditor does not have.
fn blames_patch(outcome: &Outcome) -> bool {
    outcome.score().is_some_and(|score| {
        let blamed =
            matches!(score.cause, Some(Cause::Timeout | Cause::OutOfMemory | Cause::BrokeTests));
        blamed && score.reward.is_zero()
    })
}

/// No score this time, where the grade says that the patch leaves none.
fn is_excused(again: &Outcome, signed: &Outcome) -> bool {
    again.reward().is_none() && blames_patch(signed)
}

fn confirms(again: &Outcome, signed: &Outcome) -> bool {
    again.reward() == signed.reward() || is_excused(again, signed)
}

fn read_grade(objects: &impl Source, id: Id) -> Result<(Grade, Derivation), Error> {
    let grade = objects.node(Link::<Record<Grade>>::new(id))?.body;
    let derivation = objects.node(grade.derivation)?;
    Ok((grade, derivation))
}

/// `None` if the tree is withheld, or has blobs that were removed or not copied.
fn visible(objects: &impl Source, tree: Held) -> Result<Option<Files>, Error> {
    match tree.files(objects, &Objects::new()) {
        Err(Error::Missing { .. }) => Ok(None),
        files => files.map(Some),
    }
}

/// `grades` are positions and record ids.
pub(crate) fn rescore(
    objects: &impl Source,
    grades: &[(u64, Id)],
    report: &mut Report,
) -> Result<()> {
    for batch in grades.chunks(BATCH) {
        let read = batch.par_iter().map(|(_, id)| read_grade(objects, *id));
        let read: Vec<_> = read.collect::<Result<_, Error>>()?;
        let mut by_tests: BTreeMap<Link<Tests>, Vec<usize>> = BTreeMap::new();
        for (at, (_, derivation)) in read.iter().enumerate() {
            by_tests.entry(derivation.tests).or_default().push(at);
        }
        // A task's test lists can run to megabytes, so they are read once for all its grades.
        let score_all = |(tests, group): (Link<Tests>, Vec<usize>)| -> Result<Vec<_>, Error> {
            let tests = objects.node(tests)?;
            let files = visible(objects, tests.files)?;
            let one = |at: usize| match &files {
                Some(files) => (at, score_again(objects, &read[at], &tests, files)),
                None => (at, Ok(None)),
            };
            Ok(group.into_par_iter().map(one).collect())
        };
        let scored: Vec<_> =
            by_tests.into_par_iter().map(score_all).collect::<Result<_, Error>>()?;
        for (at, outcome) in scored.into_iter().flatten().collect::<BTreeMap<_, _>>() {
            let ((index, grade), signed) = (batch[at], &read[at].0.outcome);
            match outcome {
                Err(error) => report.note_entry(index, error)?,
                Ok(None) => report.unseen.not_rescored += 1,
                Ok(Some(outcome)) if outcome == *signed || is_excused(&outcome, signed) => {
                    report.checked.rescored += 1
                }
                Ok(Some(outcome)) => {
                    let (signed, found) = (signed.to_string(), outcome.to_string());
                    report.failures.push(Failure::Rescore { grade, signed, found });
                }
            }
        }
    }
    Ok(())
}

/// `None` if there is nothing to score.
fn score_again(
    objects: &impl Source,
    (grade, derivation): &(Grade, Derivation),
    tests: &Tests,
    tests_files: &Files,
) -> Result<Option<Outcome>, Error> {
    // The sandbox saw these; no report shows them.
    let cause = grade
        .outcome
        .score()
        .and_then(|score| score.cause)
        .filter(|_| blames_patch(&grade.outcome));
    if matches!(cause, Some(Cause::Timeout | Cause::OutOfMemory))
        || matches!(
            grade.outcome,
            Outcome::Error(Fault::Timeout | Fault::OutOfMemory | Fault::TooMuchOutput)
        )
    {
        return Ok(None);
    }
    let files = visible(objects, derivation.artifacts)?.zip(visible(objects, grade.output)?);
    Ok(files.map(|(artifacts, output)| {
        scorers::score(tests, tests_files, &artifacts, &output.folder(REPORTS_FOLDER)).outcome
    }))
}
