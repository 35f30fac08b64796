//! The tasks in play, as they are listed.

use benchproof_objects::Id;
use benchproof_rules::records::{GradeId, Image, Replay, SelfCheck, SubmissionId, TaskId};
use benchproof_rules::{Fraction, Label, Ledger, LoggedGrade, Refusal, TaskVersion};
use serde::Serialize;

use crate::flaky::{Flaky, flaky_tasks};

/// The current tasks of one benchmark, or of all.
pub fn tasks_in_play<'a>(
    ledger: &'a Ledger,
    benchmark: Option<&Label>,
) -> Result<Vec<&'a TaskVersion>, Refusal> {
    if let Some(unknown) = benchmark.filter(|name| ledger.benchmark(name).is_none()) {
        return Err(Refusal::UnknownBenchmark(unknown.clone()));
    }
    let wanted = |version: &&TaskVersion| benchmark.is_none_or(|it| *it == version.task.benchmark);
    Ok(ledger.tasks().filter(wanted).collect())
}

#[derive(Serialize)]
pub struct ListedTask<'a> {
    pub benchmark: &'a Label,
    pub name: &'a Label,
    pub id: TaskId,
    pub statement: Id,
    pub tests: Id,
    /// The name of the agent's image, or `host`.
    pub image: Option<&'a str>,
    pub self_check: SelfCheck,
    pub withheld: bool,
    pub scored: bool,
    pub quarantined: bool,
    /// Why it cannot be replayed, if so.
    pub refusal: Option<&'a str>,
}

impl<'a> ListedTask<'a> {
    pub fn new(ledger: &Ledger, version: &'a TaskVersion) -> Self {
        let task = &version.task;
        let name_of = |image: &'a Image| image.pinned().map_or("host", |it| &it.name);
        Self {
            benchmark: &task.benchmark,
            name: &task.name,
            id: version.id,
            statement: task.statement.id(),
            tests: task.tests.id(),
            image: version.image.as_ref().map(name_of),
            self_check: task.self_check,
            withheld: ledger.is_hidden(version.tests_files),
            scored: task.scored,
            quarantined: ledger.is_quarantined(version),
            refusal: match &task.replay {
                Replay::Possible { .. } => None,
                Replay::Refused { reason } => Some(reason),
            },
        }
    }
}

/// A task whose equal derivations were given different rewards.
#[derive(Serialize)]
pub struct FlakyTask<'a> {
    pub benchmark: &'a Label,
    pub name: &'a Label,
    pub quarantined: bool,
    /// How many of its derivations were scored more than once.
    pub repeated: u64,
    pub disagreements: Vec<Disagreement>,
}

#[derive(Serialize)]
pub struct Disagreement {
    /// The first that has the derivation.
    pub submission: SubmissionId,
    pub grades: Vec<DisputedGrade>,
}

#[derive(Serialize)]
pub struct DisputedGrade {
    pub id: GradeId,
    /// The fingerprint of its key.
    pub grader: String,
    pub reward: String,
}

/// The flaky ones among [`tasks_in_play`].
pub fn flaky_in_play<'a>(
    ledger: &'a Ledger,
    benchmark: Option<&Label>,
) -> Result<Vec<FlakyTask<'a>>, Refusal> {
    let in_play = tasks_in_play(ledger, benchmark)?;
    let disputed = |grade: &LoggedGrade| DisputedGrade {
        id: grade.id,
        grader: grade.grader.fingerprint(),
        reward: grade.outcome.reward().map(Fraction::decimal).unwrap_or_default(),
    };
    let disagreement = |(submission, grades): (_, Vec<_>)| Disagreement {
        submission,
        grades: grades.into_iter().map(disputed).collect(),
    };
    let listed = |Flaky { task: version, repeated, disagreements }: Flaky<'a>| FlakyTask {
        benchmark: &version.task.benchmark,
        name: &version.task.name,
        quarantined: ledger.is_quarantined(version),
        repeated,
        disagreements: disagreements.into_iter().map(disagreement).collect(),
    };
    let is_in_play = |flaky: &Flaky<'_>| in_play.iter().any(|task| task.id == flaky.task.id);
    Ok(flaky_tasks(ledger).into_iter().filter(is_in_play).map(listed).collect())
}
