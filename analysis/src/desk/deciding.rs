//! One decision on many records, and what it did.

use std::collections::BTreeSet;
use std::fmt;

use benchproof_archive::{Archive, Draft};
use benchproof_formats::count;
use benchproof_objects::Id;
use benchproof_rules::records::{Decision, Kind, Review, ReviewedId, SubmissionId};
use benchproof_rules::{Ledger, Refusal};
use benchproof_signer::{PublicKey, SecretKey};
use serde::Serialize;

use super::examining::not_a_submission;
use crate::error::{Error, Result};
use crate::keys::Named;

#[derive(Serialize)]
pub struct Decided {
    #[serde(flatten)]
    first: Option<Reviewed>,
    reviews: Vec<Reviewed>,
    /// The submissions that have become void, and those that no longer are.
    voided: Vec<SubmissionId>,
    restored: Vec<SubmissionId>,
    banned: Vec<Named>,
    unbanned: Vec<Named>,
    /// The volunteers of restored runs that do not count until someone vouches.
    on_probation: Vec<Named>,
}

#[derive(Clone, Copy, Serialize)]
struct Reviewed {
    id: Id,
    index: u64,
    target: Id,
    decision: Decision,
}

/// What is void of some volunteers' work, and which of them are banned.
struct Penalties {
    void: BTreeSet<u64>,
    banned: BTreeSet<PublicKey>,
}

impl Penalties {
    fn of(ledger: &Ledger, volunteers: &BTreeSet<PublicKey>) -> Self {
        let sent = volunteers.iter().flat_map(|key| ledger.submissions_of(*key));
        Self {
            void: sent.map(|it| it.index).filter(|index| ledger.is_void(*index)).collect(),
            banned: volunteers.iter().copied().filter(|key| ledger.is_banned(*key)).collect(),
        }
    }
}

/// Signs a review of the entry at each position.
pub fn decide(
    archive: &mut Archive,
    key: &SecretKey,
    positions: &BTreeSet<u64>,
    (decision, reason): (Decision, &str),
    now: u64,
) -> Result<Decided> {
    let (mut targets, mut uploads) = (Vec::new(), Vec::new());
    for index in positions {
        let target = reviewable(archive, *index, decision)?;
        let mut draft = Draft::default();
        let reason = draft.objects.put_blob(reason.to_owned());
        let review = Review { target: ReviewedId::new(target), decision, reason };
        uploads.push(draft.sign(key, archive.log().origin(), review)?);
        targets.push(target);
    }
    let submissions = positions.iter().filter_map(|index| archive.ledger().submission_at(*index));
    let volunteers = submissions.map(|submission| submission.volunteer).collect();
    let before = Penalties::of(archive.ledger(), &volunteers);
    let logged = archive.append_all(uploads, now)?;
    let ledger = archive.ledger();
    let after = Penalties::of(ledger, &volunteers);

    let reviews: Vec<_> = (logged.iter().zip(targets))
        .map(|(logged, target)| Reviewed { id: logged.id, index: logged.index, target, decision })
        .collect();
    let id = |index: &u64| Some(ledger.submission_at(*index)?.id);
    let named = |key: &PublicKey| Named::of(ledger, *key);
    let unvouched: BTreeSet<_> =
        (positions.iter().filter_map(|index| ledger.submission_at(*index)))
            .filter(|it| decision == Decision::Restore && !ledger.is_vouched(it))
            .map(|it| it.volunteer)
            .collect();
    Ok(Decided {
        first: reviews.first().copied(),
        reviews,
        voided: after.void.difference(&before.void).filter_map(id).collect(),
        restored: before.void.difference(&after.void).filter_map(id).collect(),
        banned: after.banned.difference(&before.banned).map(named).collect(),
        unbanned: before.banned.difference(&after.banned).map(named).collect(),
        on_probation: unvouched.iter().map(named).collect(),
    })
}

/// The id of the entry at that position, if this decision can apply to it.
fn reviewable(archive: &Archive, index: u64, decision: Decision) -> Result<Id> {
    let entry = archive.entry(index)?;
    match entry.record.body.kind() {
        Kind::Submission => Ok(entry.id),
        Kind::Grade | Kind::Import if decision != Decision::Cheating => Ok(entry.id),
        Kind::Grade | Kind::Import => Err(not_a_submission(archive, index)?),
        _ => Err(Error::Refused(Refusal::NotReviewable(ReviewedId::new(entry.id)))),
    }
}

impl fmt::Display for Decided {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Reviewed { index, target, decision, .. } in &self.reviews {
            writeln!(f, "{}: {decision} (entry {index})", target.short())?;
        }
        for (ids, state) in [(&self.voided, "Now void"), (&self.restored, "No longer void")] {
            if !ids.is_empty() {
                let short: Vec<_> = ids.iter().map(|id| id.short()).collect();
                writeln!(f, "{state}, {}: {}", count(ids.len(), "submission"), short.join(" "))?;
            }
        }
        let changes = [
            (&self.banned, "is banned, and has no points"),
            (&self.unbanned, "is no longer banned"),
            (&self.on_probation, "is on probation: `key grant --role volunteer` vouches for it"),
        ];
        for (volunteers, state) in changes {
            volunteers.iter().try_for_each(|volunteer| writeln!(f, "{volunteer} {state}"))?;
        }
        Ok(())
    }
}
