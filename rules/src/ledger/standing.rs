//! What becomes of a submission: a sample, or a reason why not.

use crate::records::{Benchmark, Derivation, Policy, Replay, Volunteers};
use crate::{Fraction, Ledger, LoggedGrade, LoggedSubmission, ScorerVersion, TaskVersion};

/// A submission as a run of one task, whose statement is still the one that the run faced.
#[derive(Clone, Copy, Debug)]
pub struct SubmittedRun<'a> {
    pub submission: &'a LoggedSubmission,
    /// The task's current version, so that new tests regrade old patches.
    pub task: &'a TaskVersion,
    pub benchmark: &'a Benchmark,
    pub comparable: bool,
}

impl SubmittedRun<'_> {
    pub fn scorer(&self) -> ScorerVersion {
        self.task.scorer_for(self.submission.rules.scorer())
    }

    /// How it is graded, if the task can be replayed.
    pub fn derivation(&self) -> Option<Derivation> {
        let Replay::Possible { image } = self.task.task.replay else { return None };
        let (tests, artifacts) = (self.task.task.tests, self.submission.artifacts);
        Some(Derivation { tests, image, artifacts, scorer_version: self.scorer().number() })
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Standing<'a> {
    /// With the first grade that gave the agreed reward.
    Sample {
        reward: &'a Fraction,
        grade: &'a LoggedGrade,
    },
    Waiting,
    Error,
    Disputed,
    Abandoned,
    Frozen,
    NotComparable,
    Void,
    /// Nobody has vouched for its volunteer yet.
    Probation,
    /// A red-team run, or a run of an example task.
    Unscored,
    Quarantined,
}

impl Standing<'_> {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Sample { .. } => "sample",
            Self::Waiting => "waiting",
            Self::Error => "error",
            Self::Disputed => "disputed",
            Self::Abandoned => "abandoned",
            Self::Frozen => "frozen",
            Self::NotComparable => "not_comparable",
            Self::Void => "void",
            Self::Probation => "probation",
            Self::Unscored => "unscored",
            Self::Quarantined => "quarantined",
        }
    }
}

impl Ledger {
    /// In log order.
    pub fn submitted_runs(&self) -> impl DoubleEndedIterator<Item = SubmittedRun<'_>> {
        self.submissions().iter().flat_map(|submission| self.runs_of(submission))
    }

    /// Empty if the task has been retired, or has a new statement.
    pub fn runs_of<'a>(
        &'a self,
        submission: &'a LoggedSubmission,
    ) -> impl DoubleEndedIterator<Item = SubmittedRun<'a>> {
        submission.targets.iter().filter_map(move |target| {
            let task =
                self.task_in(target.slot).filter(|now| now.task.statement == target.statement)?;
            let benchmark = self.benchmark(&task.task.benchmark)?;
            let comparable = target.faithful && submission.has_image_allowed_by(benchmark);
            Some(SubmittedRun { submission, task, benchmark, comparable })
        })
    }

    pub fn standing<'a>(&'a self, run: &SubmittedRun<'a>, policy: &Policy) -> Standing<'a> {
        if self.is_quarantined(run.task) {
            Standing::Quarantined
        } else {
            self.standing_on_merit(run, policy)
        }
    }

    /// Leaves aside a quarantine, which is not the volunteer's doing.
    pub(crate) fn standing_on_merit<'a>(
        &'a self,
        run: &SubmittedRun<'a>,
        policy: &Policy,
    ) -> Standing<'a> {
        let submission = run.submission;
        if submission.redteam || !run.task.task.scored {
            Standing::Unscored
        } else if self.is_void(submission.index) {
            Standing::Void
        } else if policy.volunteers == Volunteers::Vouched && !self.is_vouched(submission) {
            Standing::Probation
        } else if submission.ending.is_invalid() {
            Standing::Abandoned
        } else if self.is_unexcused(submission) || self.freezing_flags(run, None).next().is_some() {
            Standing::Frozen
        } else if policy.comparable_only && !run.comparable {
            Standing::NotComparable
        } else {
            match self.agreement(run, policy.graders) {
                Standing::Sample { reward, .. }
                    if self.freezing_flags(run, Some(reward)).next().is_some() =>
                {
                    Standing::Frozen
                }
                Standing::Sample { reward, .. }
                    if !reward.is_zero() && self.awaits_examination(run) =>
                {
                    Standing::Waiting
                }
                agreed => agreed,
            }
        }
    }

    /// The grades that a run's benchmark accepts, in log order.
    pub fn grades_on<'a>(
        &'a self,
        run: &SubmittedRun<'a>,
    ) -> impl Iterator<Item = &'a LoggedGrade> + use<'a> {
        let allow_host_image = run.benchmark.allow_host_image;
        let all = run.derivation().into_iter().flat_map(|derivation| self.grades(&derivation));
        all.filter(move |grade| allow_host_image || !grade.host_image)
    }

    /// Each grader's first scored grade is its vote. One reward alone must reach `quorum`.
    pub fn agreement<'a>(&'a self, run: &SubmittedRun<'a>, quorum: u32) -> Standing<'a> {
        let mut votes: Vec<(&Fraction, &LoggedGrade)> = Vec::new();
        let mut errors = false;
        for grade in self.grades_on(run) {
            match grade.outcome.reward() {
                None => errors = true,
                Some(_) if votes.iter().any(|(_, vote)| vote.grader == grade.grader) => {}
                Some(reward) => votes.push((reward, grade)),
            }
        }
        let support = |reward: &Fraction| votes.iter().filter(|vote| vote.0 == reward).count();
        let mut agreed = votes.iter().filter(|(reward, _)| support(reward) >= quorum as usize);
        match (agreed.next(), votes.first()) {
            (Some(&(reward, grade)), _) if agreed.all(|other| other.0 == reward) => {
                Standing::Sample { reward, grade }
            }
            (_, Some((reward, _))) if support(reward) < votes.len() => Standing::Disputed,
            (_, None) if errors => Standing::Error,
            _ => Standing::Waiting,
        }
    }
}
