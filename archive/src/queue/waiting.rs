//! What is waiting to be graded.

use std::collections::HashSet;

use benchproof_rules::records::Derivation;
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

/// The runs that are worth grading at all, in log order.
pub fn gradable(ledger: &Ledger) -> impl Iterator<Item = SubmittedRun<'_>> {
    ledger
        .submitted_runs()
        .filter(|run| !run.submission.ending.is_invalid() && !ledger.is_void(run.submission.index))
}

/// Each derivation that `grader` should run, once, with its first run.
pub fn waiting_for(
    ledger: &Ledger,
    grader: PublicKey,
    regrading: Regrading,
) -> Vec<(Derivation, SubmittedRun<'_>)> {
    let quorum = ledger.policy().graders;
    let wanted = |run: &SubmittedRun<'_>| {
        let mut own = ledger.grades_on(run).filter(|grade| grade.grader == grader);
        let done = own.any(|grade| grade.outcome.score().is_some() || !regrading.errors);
        let settled = matches!(ledger.agreement(run, quorum), Standing::Sample { .. });
        !done && (regrading.scored_by_others || !settled)
    };
    let mut seen = HashSet::new();
    let derivations =
        gradable(ledger).filter(wanted).filter_map(|run| Some((run.derivation()?, run)));
    derivations.filter(|(derivation, _)| seen.insert(*derivation)).collect()
}
