use std::collections::BTreeSet;

use benchproof_rules::records::{Decision, Role};
use benchproof_rules::{Ledger, LoggedSubmission, Standing, SubmittedRun};
use benchproof_signer::PublicKey;

use crate::keys::Named;

/// The positions of the entries that a run's standing rests on: its task, claim and
/// submission, its grades, its flags, its review, any quarantine, the grant that vouches for its
/// volunteer, and any finding that the volunteer cheated.
pub fn chain_of(ledger: &Ledger, run: &SubmittedRun<'_>) -> BTreeSet<u64> {
    let submission = run.submission;
    let mut chain = BTreeSet::from([run.task.index, submission.index]);
    chain.extend(ledger.claim_of(submission).map(|claim| claim.index));
    chain.extend(ledger.grades_on(run).map(|grade| grade.index));
    chain.extend(ledger.flag_records(submission));
    chain.extend(ledger.decision(submission.index).map(|(index, _)| index));
    chain.extend(ledger.voided_by(submission.index));
    chain.extend(vouching(ledger, submission.volunteer, submission.index));
    chain.extend(ledger.quarantine_entry(run.task.slot));
    chain
}

/// The position of the grant by which the volunteer's entry at `index` counts: the one that it
/// held then, or else the first since. `None` also if that is the charter, or none was needed.
pub(crate) fn vouching(ledger: &Ledger, volunteer: PublicKey, index: u64) -> Option<u64> {
    let changes = || ledger.role_changes(volunteer, Role::Volunteer);
    let held = changes().rfind(|(at, _)| *at < index).filter(|(_, granted)| *granted);
    let (at, _) = held.or_else(|| changes().find(|(at, granted)| *at > index && *granted))?;
    (at > 0 && ledger.rules_at(index).has_probation()).then_some(at)
}

/// The submissions of its volunteer that stand as found to cheat.
pub(crate) fn found_to_cheat(
    ledger: &Ledger,
    volunteer: PublicKey,
) -> impl Iterator<Item = &LoggedSubmission> {
    let sent = ledger.submissions_of(volunteer);
    sent.filter(|it| matches!(ledger.decision(it.index), Some((_, Decision::Cheating))))
}

/// Why a run has this standing, where that is its volunteer's doing and not its own.
pub fn volunteers_part(
    ledger: &Ledger,
    submission: &LoggedSubmission,
    standing: &Standing<'_>,
) -> Option<String> {
    let volunteer = Named::of(ledger, submission.volunteer);
    match standing {
        Standing::Probation => Some(format!("nobody has vouched for {volunteer}")),
        Standing::Void => {
            let review = ledger.voided_by(submission.index)?;
            let is_cheating = ledger.decision(submission.index) != Some((review, Decision::Void));
            is_cheating.then(|| format!("entry {review} found that {volunteer} cheated"))
        }
        _ => None,
    }
}
