//! What is waiting to be graded, and in which order.

use std::collections::HashSet;

use benchproof_rules::records::{Derivation, Policy};
use benchproof_rules::{Ledger, Standing, SubmittedRun};
use benchproof_signer::PublicKey;

/// What a grader takes on besides the derivations that lack grades.
#[derive(Clone, Copy, Debug, Default)]
pub struct Regrading {
    /// Those that it has graded only as an error.
    pub errors: bool,
    /// Those that enough other graders have scored.
    pub scored_by_others: bool,
}

/// A run's place in the queue. The least goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Turn {
    /// It is vouched for, and can count, if only after a review or a quarantine.
    Vouched,
    Probation,
    NeverCounts,
}

impl Turn {
    pub fn of(ledger: &Ledger, policy: &Policy, run: &SubmittedRun<'_>) -> Self {
        let is_unscored = run.submission.redteam || !run.task.task.scored;
        if is_unscored || (policy.comparable_only && !run.comparable) {
            Self::NeverCounts
        } else if ledger.is_vouched(run.submission) {
            Self::Vouched
        } else {
            Self::Probation
        }
    }
}

/// The runs that are worth grading at all, in log order.
pub fn gradable(ledger: &Ledger) -> impl Iterator<Item = SubmittedRun<'_>> {
    ledger
        .submitted_runs()
        .filter(|run| !run.submission.ending.is_invalid() && !ledger.is_void(run.submission.index))
}

/// Each derivation that `grader` should run, by turn and then in log order. One that several runs
/// share comes once, with the foremost of them.
pub fn waiting_for(
    ledger: &Ledger,
    grader: PublicKey,
    regrading: Regrading,
) -> Vec<(Derivation, SubmittedRun<'_>)> {
    let policy = ledger.policy();
    let wanted = |run: &SubmittedRun<'_>| {
        let mut own = ledger.grades_on(run).filter(|grade| grade.grader == grader);
        let done = own.any(|grade| grade.outcome.score().is_some() || !regrading.errors);
        let settled = matches!(ledger.agreement(run, policy.graders), Standing::Sample { .. });
        !done && (regrading.scored_by_others || !settled)
    };
    // Each reward tells something of hidden tests, so only a run that can count may ask for one.
    let may_ask = |(turn, run): &(Turn, SubmittedRun<'_>)| {
        *turn == Turn::Vouched || !ledger.rules().has_probation() || !ledger.hides_runs_of(run.task)
    };
    let runs = gradable(ledger).filter(wanted).map(|run| (Turn::of(ledger, &policy, &run), run));
    let mut runs: Vec<_> = runs.filter(may_ask).collect();
    runs.sort_by_key(|(turn, _)| *turn);
    let mut seen = HashSet::new();
    let derivations = runs.into_iter().filter_map(|(_, run)| Some((run.derivation()?, run)));
    derivations.filter(|(derivation, _)| seen.insert(*derivation)).collect()
}
