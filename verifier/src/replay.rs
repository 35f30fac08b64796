//! Running a sample of the grades again, through the caller.

use benchproof_objects::{Error, Id, Source};
use benchproof_rules::records::{Cause, Derivation, Fault, Grade, GradeId, Outcome, Task, TaskId};

use crate::report::NotReplayed;
use crate::{Failure, Report, Result};

/// A grade for the caller to run again, in a sandbox of its own.
#[non_exhaustive]
pub struct ReplayJob<'a> {
    /// The id of the grade's record.
    pub id: GradeId,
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
    pub(crate) grade: GradeId,
    pub(crate) task: TaskId,
    /// If not, a replay is the only check that it can get.
    pub(crate) can_be_rescored: bool,
}

impl Replay<'_> {
    pub(crate) fn run(
        &mut self,
        objects: &impl Source,
        mut grades: Vec<Candidate>,
        report: &mut Report,
    ) -> Result<()> {
        grades.sort_by_key(|found| (found.grade, found.can_be_rescored));
        grades.dedup_by_key(|found| found.grade);
        grades.sort_by_cached_key(|found| {
            (found.can_be_rescored, Id::of(&[&self.seed[..], found.grade.id().as_bytes()].concat()))
        });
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
        let task = objects.node(found.task.link())?.body;
        match (self.run)(&ReplayJob {
            id,
            grade: &grade,
            derivation: &derivation,
            task: &task,
            objects,
        }) {
            Err(reason) => {
                report.unseen.not_replayed.push(NotReplayed { grade: id.into(), reason })
            }
            Ok(outcome) if confirms(&outcome, &grade.outcome) => report.checked.replayed += 1,
            Ok(outcome) if is_excused(&outcome, &grade.outcome) => {
                let reason = format!("it states {}, and this machine got {outcome}", grade.outcome);
                report.unseen.not_replayed.push(NotReplayed { grade: id.into(), reason });
            }
            Ok(outcome) => {
                let (signed, found) = (grade.outcome.to_string(), outcome.to_string());
                report.failures.push(Failure::Replay { grade: id.into(), signed, found });
            }
        }
        Ok(())
    }
}

/// A 0 for a patch that kept the tests from finishing. The grader tells that from its own faults
/// by running the reference solution, which an auditor does not have.
pub(crate) fn blames_patch(outcome: &Outcome) -> bool {
    outcome.score().is_some_and(|score| {
        let blamed =
            matches!(score.cause, Some(Cause::Timeout | Cause::OutOfMemory | Cause::BrokeTests));
        blamed && score.reward.is_zero()
    })
}

/// No score this time, where the grade says that the patch leaves none.
pub(crate) fn is_excused(again: &Outcome, signed: &Outcome) -> bool {
    again.reward().is_none() && blames_patch(signed)
}

/// The same reward, or no score for the very reason that the grade blames on the patch.
fn confirms(again: &Outcome, signed: &Outcome) -> bool {
    let Outcome::Error(fault) = again else { return again.reward() == signed.reward() };
    let cause = match fault {
        Fault::Timeout => Cause::Timeout,
        Fault::OutOfMemory => Cause::OutOfMemory,
        Fault::UnreadableReport => return signed.score().is_none(),
        _ => Cause::BrokeTests,
    };
    signed.score().is_none_or(|score| blames_patch(signed) && score.cause == Some(cause))
}

pub(crate) fn read_grade(objects: &impl Source, id: GradeId) -> Result<(Grade, Derivation), Error> {
    let grade = objects.node(id.link())?.body;
    let derivation = objects.node(grade.derivation)?;
    Ok((grade, derivation))
}
