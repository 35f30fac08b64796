use std::collections::BTreeSet;

use benchproof_rules::{Ledger, SubmittedRun};

/// The positions of the entries that a run's standing rests on: its task, claim and
/// submission, its grades, its flags, its review and any quarantine.
pub fn chain_of(ledger: &Ledger, run: &SubmittedRun<'_>) -> BTreeSet<u64> {
    let submission = run.submission;
    let mut chain = BTreeSet::from([run.task.index, submission.index]);
    chain.extend(ledger.claim_of(submission).map(|claim| claim.index));
    chain.extend(ledger.grades_on(run).map(|grade| grade.index));
    chain.extend(ledger.flags(submission).map(|(index, _)| index));
    chain.extend(ledger.decision(submission.index).map(|(index, _)| index));
    chain.extend(ledger.quarantine_entry(run.task.slot));
    chain
}
