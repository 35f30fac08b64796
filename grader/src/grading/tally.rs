//! What a grader has done, by submission.

use std::collections::{BTreeSet, HashSet};

use benchproof_archive::gradable;
use benchproof_rules::records::{Counts, Derivation, FlagCode, GradeId, Outcome, SubmissionId};
use benchproof_rules::{Label, Ledger, LoggedGrade, SubmittedRun};
use benchproof_signer::PublicKey;
use serde::Serialize;

pub struct Tally {
    grader: PublicKey,
    /// Positions of the submissions that this key saw for the first time.
    examined: BTreeSet<u64>,
    graded: HashSet<Derivation>,
}

#[derive(Serialize)]
pub struct GradedRun<'a> {
    submission: SubmissionId,
    task: &'a Label,
    grade: Option<GradeId>,
    outcome: OutcomeKind,
    reward: Option<String>,
    cause: Option<String>,
    counts: Option<Counts>,
    flags: BTreeSet<FlagCode>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum OutcomeKind {
    Scored,
    Error,
}

impl Tally {
    pub(super) fn new(
        grader: PublicKey,
        examined: BTreeSet<u64>,
        graded: HashSet<Derivation>,
    ) -> Self {
        Self { grader, examined, graded }
    }

    /// How many derivations it graded.
    pub fn grades(&self) -> usize {
        self.graded.len()
    }

    /// The submissions that it examined, graded or gave up on, in log order. `why_given_up` says
    /// what stopped a derivation's grading, if anything did.
    pub fn runs<'a>(
        &self,
        ledger: &'a Ledger,
        why_given_up: impl Fn(&Derivation) -> Option<String>,
    ) -> Vec<GradedRun<'a>> {
        let mut seen = HashSet::new();
        let runs = gradable(ledger).filter(|run| seen.insert(run.submission.index));
        runs.filter_map(|run| self.run(ledger, &run, why_given_up(&run.derivation()?))).collect()
    }

    fn run<'a>(
        &self,
        ledger: &'a Ledger,
        run: &SubmittedRun<'a>,
        given_up: Option<String>,
    ) -> Option<GradedRun<'a>> {
        let is_news = self.examined.contains(&run.submission.index)
            || self.graded.contains(&run.derivation()?)
            || given_up.is_some();
        if !is_news {
            return None;
        }
        let rank =
            |it: &&LoggedGrade| (it.grader == self.grader, it.outcome.score().is_some(), it.index);
        let grade = ledger.grades_on(run).max_by_key(rank).filter(|_| given_up.is_none());
        let outcome = grade.map(|grade| &grade.outcome);
        let score = outcome.and_then(Outcome::score);
        Some(GradedRun {
            submission: run.submission.id,
            task: &run.task.task.name,
            grade: grade.map(|grade| grade.id),
            outcome: if score.is_some() { OutcomeKind::Scored } else { OutcomeKind::Error },
            reward: score.map(|score| score.reward.decimal()),
            cause: match outcome {
                Some(Outcome::Scored(score)) => score.cause.map(|cause| cause.to_string()),
                Some(Outcome::Error(fault)) => Some(fault.to_string()),
                None => Some(given_up?),
            },
            counts: score.and_then(|score| score.counts),
            flags: ledger.flags(run.submission).map(|(_, code)| code).collect(),
        })
    }
}
