use std::collections::BTreeSet;

use benchproof_rules::{Ledger, Trial};

/// The positions of the entries that a trial's standing rests on: its task, claim and
/// submission, its grades, its flags, its review and any quarantine.
pub fn chain_of(ledger: &Ledger, trial: &Trial<'_>) -> BTreeSet<u64> {
    let attempt = trial.attempt;
    let mut chain = BTreeSet::from([trial.task.index, attempt.index]);
    chain.extend(ledger.lease_of(attempt).map(|lease| lease.index));
    chain.extend(ledger.verdicts_on(trial).map(|verdict| verdict.index));
    chain.extend(ledger.flags(attempt).map(|(index, _)| index));
    chain.extend(ledger.decision(attempt.index).map(|(index, _)| index));
    chain.extend(ledger.quarantine_entry(trial.task.slot));
    chain
}
