//! What is waiting to be graded.

use std::collections::HashSet;

use benchproof_evidence::records::Derivation;
use benchproof_signer::PublicKey;

use crate::{Ledger, Standing, Trial};

/// What a grader takes on besides the derivations that lack grades.
#[derive(Clone, Copy, Debug, Default)]
pub struct Appetite {
    /// Those that it has graded only as an error.
    pub errors: bool,
    /// Those that enough other graders have scored.
    pub scored_by_others: bool,
}

impl Ledger {
    /// The trials that are worth grading at all, in log order.
    pub fn gradable(&self) -> impl Iterator<Item = Trial<'_>> {
        self.trials().filter(|trial| {
            !trial.attempt.ending.is_invalid() && !self.is_void(trial.attempt.index)
        })
    }

    /// Each derivation that `grader` should run, once, with its first trial.
    pub fn waiting_for(
        &self,
        grader: PublicKey,
        appetite: Appetite,
    ) -> Vec<(Derivation, Trial<'_>)> {
        let quorum = self.policy().graders;
        let wanted = |trial: &Trial<'_>| {
            let mut own = self.verdicts_on(trial).filter(|verdict| verdict.grader == grader);
            let done = own.any(|verdict| verdict.outcome.score().is_some() || !appetite.errors);
            let settled = matches!(self.agreement(trial, quorum), Standing::Sample { .. });
            !done && (appetite.scored_by_others || !settled)
        };
        let mut seen = HashSet::new();
        let derivations =
            self.gradable().filter(wanted).filter_map(|trial| Some((trial.derivation()?, trial)));
        derivations.filter(|(derivation, _)| seen.insert(*derivation)).collect()
    }
}
