//! What is waiting to be graded.

use std::collections::HashSet;

use benchproof_rules::records::Derivation;
use benchproof_rules::{Ledger, Standing, Trial};
use benchproof_signer::PublicKey;

/// What a grader takes on besides the derivations that lack grades.
#[derive(Clone, Copy, Debug, Default)]
pub struct Appetite {
    /// Those that it has graded only as an error.
    pub errors: bool,
    /// Those that enough other graders have scored.
    pub scored_by_others: bool,
}

/// The trials that are worth grading at all, in log order.
pub fn gradable(ledger: &Ledger) -> impl Iterator<Item = Trial<'_>> {
    ledger
        .trials()
        .filter(|trial| !trial.attempt.ending.is_invalid() && !ledger.is_void(trial.attempt.index))
}

/// Each derivation that `grader` should run, once, with its first trial.
pub fn waiting_for(
    ledger: &Ledger,
    grader: PublicKey,
    appetite: Appetite,
) -> Vec<(Derivation, Trial<'_>)> {
    let quorum = ledger.policy().graders;
    let wanted = |trial: &Trial<'_>| {
        let mut own = ledger.verdicts_on(trial).filter(|verdict| verdict.grader == grader);
        let done = own.any(|verdict| verdict.outcome.score().is_some() || !appetite.errors);
        let settled = matches!(ledger.agreement(trial, quorum), Standing::Sample { .. });
        !done && (appetite.scored_by_others || !settled)
    };
    let mut seen = HashSet::new();
    let derivations =
        gradable(ledger).filter(wanted).filter_map(|trial| Some((trial.derivation()?, trial)));
    derivations.filter(|(derivation, _)| seen.insert(*derivation)).collect()
}
