//! What becomes of a submission: a sample, or a reason why not.

use crate::records::{Benchmark, Derivation, Policy};
use crate::{Attempt, Fraction, Ledger, TaskVersion, Verdict};

/// A submission, for a task whose statement is still the one that it faced.
#[derive(Clone, Copy, Debug)]
pub struct Trial<'a> {
    pub attempt: &'a Attempt,
    /// The current version, so that new tests regrade old patches.
    pub task: &'a TaskVersion,
    pub benchmark: &'a Benchmark,
    pub comparable: bool,
}

impl Trial<'_> {
    pub fn derivation(&self) -> Option<Derivation> {
        self.task.derivation(self.attempt.artifacts)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Standing<'a> {
    /// With the first grade that gave the agreed reward.
    Sample {
        reward: &'a Fraction,
        verdict: &'a Verdict,
    },
    Waiting,
    Error,
    Disputed,
    Abandoned,
    Frozen,
    NotComparable,
    Void,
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
            Self::Unscored => "unscored",
            Self::Quarantined => "quarantined",
        }
    }
}

impl Ledger {
    /// In log order.
    pub fn trials(&self) -> impl DoubleEndedIterator<Item = Trial<'_>> {
        self.attempts().iter().flat_map(|attempt| self.trials_of(attempt))
    }

    /// Empty if the task has been retired, or has a new statement.
    pub fn trials_of<'a>(
        &'a self,
        attempt: &'a Attempt,
    ) -> impl DoubleEndedIterator<Item = Trial<'a>> {
        attempt.targets.iter().filter_map(move |target| {
            let task =
                self.task_in(target.slot).filter(|now| now.task.statement == target.statement)?;
            let benchmark = self.benchmark(&task.task.benchmark)?;
            let comparable = target.faithful && attempt.has_image_allowed_by(benchmark);
            Some(Trial { attempt, task, benchmark, comparable })
        })
    }

    pub fn standing<'a>(&'a self, trial: &Trial<'a>, policy: &Policy) -> Standing<'a> {
        if self.is_quarantined(trial.task) {
            Standing::Quarantined
        } else {
            self.standing_on_merit(trial, policy)
        }
    }

    /// Leaves aside a quarantine, which is not the volunteer's doing.
    pub(crate) fn standing_on_merit<'a>(
        &'a self,
        trial: &Trial<'a>,
        policy: &Policy,
    ) -> Standing<'a> {
        let attempt = trial.attempt;
        if attempt.redteam || !trial.task.task.scored {
            Standing::Unscored
        } else if self.is_void(attempt.index) {
            Standing::Void
        } else if attempt.ending.is_invalid() {
            Standing::Abandoned
        } else if self.is_unexcused(attempt)
            || self.open_flags(attempt).any(|code| trial.benchmark.freeze_on.contains(&code))
        {
            Standing::Frozen
        } else if policy.comparable_only && !trial.comparable {
            Standing::NotComparable
        } else {
            self.agreement(trial, policy.graders)
        }
    }

    /// The grades that a trial's benchmark accepts, in log order.
    pub fn verdicts_on<'a>(
        &'a self,
        trial: &Trial<'a>,
    ) -> impl Iterator<Item = &'a Verdict> + use<'a> {
        let allow_host_image = trial.benchmark.allow_host_image;
        let all = trial.derivation().into_iter().flat_map(|derivation| self.verdicts(&derivation));
        all.filter(move |verdict| allow_host_image || !verdict.host_image)
    }

    /// Each grader's first scored grade is its vote. One reward alone must reach `quorum`.
    pub fn agreement<'a>(&'a self, trial: &Trial<'a>, quorum: u32) -> Standing<'a> {
        let mut votes: Vec<(&Fraction, &Verdict)> = Vec::new();
        let mut errors = false;
        for verdict in self.verdicts_on(trial) {
            match verdict.outcome.reward() {
                None => errors = true,
                Some(_) if votes.iter().any(|(_, vote)| vote.grader == verdict.grader) => {}
                Some(reward) => votes.push((reward, verdict)),
            }
        }
        let support = |reward: &Fraction| votes.iter().filter(|vote| vote.0 == reward).count();
        let mut agreed = votes.iter().filter(|(reward, _)| support(reward) >= quorum as usize);
        match (agreed.next(), votes.first()) {
            (Some(&(reward, verdict)), _) if agreed.all(|other| other.0 == reward) => {
                Standing::Sample { reward, verdict }
            }
            (_, Some((reward, _))) if support(reward) < votes.len() => Standing::Disputed,
            (_, None) if errors => Standing::Error,
            _ => Standing::Waiting,
        }
    }
}
