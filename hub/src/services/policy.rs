//! What the hub asks of a record before it spends anything on it. Audits ignore all this: it can
//! only keep out what the rules would admit.

use benchproof_archive::hub::wire::{Code, UploadLimit, goes_in_batches};
use benchproof_archive::{Upload, unfolded_bytes};
use benchproof_objects::Layered;
use benchproof_rules::records::{Body, ClaimId, Kind, Record, Role, Submission};
use benchproof_rules::{Ledger, Refusal, RulesVersion};
use benchproof_signer::PublicKey;
use benchproof_store::Store;

use crate::problem::{Refused, Reply};

pub(crate) const NEEDS_UPGRADE: &str = "this log is under older rules, so its hub takes no new \
    work until an operator runs `benchproof upgrade`";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sender {
    /// A vouched volunteer, or a key with another role.
    Vouched,
    OnProbation(PublicKey),
}

impl Sender {
    pub(crate) fn can_be_on_probation(kind: Kind) -> bool {
        !goes_in_batches(kind)
    }

    /// It follows the record's volunteer, and never the gateway that relays it.
    pub(crate) fn of(ledger: &Ledger, record: &Record<Body>) -> Self {
        let claim = claim_in(&record.body).and_then(|claim| ledger.claim(claim));
        let volunteer = match (&record.body, claim) {
            (body, _) if !Self::can_be_on_probation(body.kind()) => return Self::Vouched,
            (_, Some(claim)) if ledger.is_vouched_claim(claim) => return Self::Vouched,
            (_, Some(claim)) => Some(claim.volunteer),
            (Body::Profile(profile), _) => profile.relayed_for.map(|it| it.volunteer()),
            (Body::Claim(claim), _) => claim.relayed_for.map(|it| it.volunteer()),
            _ => None,
        };
        let volunteer = volunteer.unwrap_or(record.signer);
        if ledger.is_on_probation(volunteer) { Self::OnProbation(volunteer) } else { Self::Vouched }
    }

    /// For what one submission unfolds to.
    pub(crate) fn limit(self, cap_mb: Option<u64>) -> UploadLimit {
        UploadLimit::of_hub(self != Self::Vouched, cap_mb)
    }
}

pub(crate) fn claim_in(body: &Body) -> Option<ClaimId> {
    match body {
        Body::Start(start) => Some(start.claim),
        Body::Release(release) => Some(release.claim),
        Body::Submission(submission) => submission.claim,
        _ => None,
    }
}

pub(crate) fn needs_upgrade(ledger: &Ledger) -> bool {
    ledger.rules() < RulesVersion::NEWEST
}

pub(crate) fn check_rules(ledger: &Ledger, kind: Kind) -> Reply<()> {
    // A stolen key must be revocable first, or it could sign the upgrade.
    if needs_upgrade(ledger) && !matches!(kind, Kind::Rules | Kind::Revoke) {
        return Err(Refused::new(Code::NeedsUpgrade, NEEDS_UPGRADE));
    }
    Ok(())
}

/// All that the ledger alone can say against a record that is not in the log.
pub(crate) fn check(ledger: &Ledger, record: &Record<Body>) -> Reply<Sender> {
    let (kind, signer) = (record.body.kind(), record.signer);
    check_rules(ledger, kind)?;
    ledger.check_signer(kind, signer)?;
    let relayed_for = match &record.body {
        Body::Profile(profile) => profile.relayed_for,
        Body::Claim(claim) => claim.relayed_for,
        _ => None,
    };
    // Or anyone could pass for a vouched volunteer here, by naming one's account or claim.
    if relayed_for.is_some_and(|it| it.volunteer() != signer)
        && !ledger.holds(signer, Role::Gateway)
    {
        return Err(Refusal::NotAGateway(signer).into());
    }
    if let Some(claim) = claim_in(&record.body) {
        let logged = ledger.claim(claim).ok_or(Refusal::UnknownClaim(claim))?;
        if ledger.entry(logged.index).is_none_or(|entry| entry.signer != signer) {
            return Err(Refusal::NotYourClaim(claim).into());
        }
        if let Some(submission) = logged.submission {
            return Err(Refusal::ClaimUsed { claim, submission }.into());
        }
    }
    let sender = Sender::of(ledger, record);
    if sender != Sender::Vouched && kind == Kind::Submission && claim_in(&record.body).is_none() {
        let detail = "a volunteer on probation can send only runs that it has claimed; \
                      use `benchproof go`, or ask the hub's operator to vouch for you";
        return Err(Refused::new(Code::Forbidden, detail));
    }
    Ok(sender)
}

/// The submission without its image, if that is a task's: the operator chose its size.
pub(crate) fn own_part(ledger: &Ledger, submission: &Submission) -> Submission {
    let is_a_tasks = ledger.tasks().any(|it| it.task.image == submission.image);
    Submission { image: submission.image.filter(|_| !is_a_tasks), ..submission.clone() }
}

/// The highest cap among the benchmarks that have the submission's task. `None` if one has none.
pub(crate) fn cap_mb(ledger: &Ledger, submission: &Submission) -> Option<u64> {
    let tasks = ledger.tasks_for(submission).ok()?;
    let caps = tasks.iter().map(|it| ledger.benchmark(&it.task.benchmark)?.artifacts_mb);
    caps.collect::<Option<Vec<_>>>()?.into_iter().max()
}

/// The private area is not asked: its answer would confirm a guess at withheld content.
pub(crate) fn sent_bytes(
    store: &Store,
    upload: &Upload,
    submission: &Submission,
    limit: UploadLimit,
) -> Reply<u64> {
    let public = Layered(&upload.objects, store);
    Ok(unfolded_bytes(submission, &public, &upload.withheld, limit)?)
}

pub(crate) fn stored_bytes(store: &Store, submission: &Submission) -> u64 {
    unfolded_bytes(submission, store, store.withheld(), UploadLimit::OF_ANY_LOG).unwrap_or(0)
}
