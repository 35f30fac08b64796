use std::collections::BTreeSet;

use crate::{Ledger, Trial};

impl Ledger {
    /// The positions of the entries that a trial's standing rests on: its task, claim and
    /// submission, its grades, its flags, its review and any quarantine.
    pub fn chain_of(&self, trial: &Trial<'_>) -> BTreeSet<u64> {
        let attempt = trial.attempt;
        let mut chain = BTreeSet::from([trial.task.index, attempt.index]);
        chain.extend(self.lease_of(attempt).map(|lease| lease.index));
        chain.extend(self.verdicts_on(trial).map(|verdict| verdict.index));
        chain.extend(self.flags(attempt).map(|(index, _)| index));
        chain.extend(self.decision(attempt.index).map(|(index, _)| index));
        chain.extend(self.quarantine_entry(trial.task.slot));
        chain
    }
}
