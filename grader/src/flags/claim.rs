//! Whether a submission fits its claim, and how its volunteer has treated earlier ones.

use benchproof_rules::records::FlagCode;
use benchproof_rules::{Ledger, LoggedClaim, LoggedSubmission};

use super::Doubts;

/// The volunteer's clock is not the hub's.
const CLOCK_SLACK_SECONDS: u64 = 5 * 60;
const CLAIMS_WEIGHED: usize = 30;
/// A few bad days are no pattern.
const FEWEST_ABANDONED: usize = 5;

pub(super) fn doubts(ledger: &Ledger, submission: &LoggedSubmission) -> Doubts {
    let mut doubts = Doubts::new();
    let Some(claim) = ledger.claim_of(submission) else { return doubts };
    let (held, ran) =
        (submission.time.saturating_sub(claim.time), submission.duration_ms.unwrap_or(0) / 1000);
    let early = submission.started_at.map_or(0, |started| claim.time.saturating_sub(started));
    if ran > held + CLOCK_SLACK_SECONDS {
        doubts.insert(
            FlagCode::RunTime,
            format!("the run states {ran} s, but came {held} s after its claim"),
        );
    } else if early > CLOCK_SLACK_SECONDS {
        doubts.insert(
            FlagCode::RunTime,
            format!("the run states that it began {early} s before its claim"),
        );
    }

    let was_abandoned = |earlier: &&LoggedClaim| {
        let submitted = earlier.submission.and_then(|id| ledger.submission(id));
        submitted.map_or(earlier.is_abandoned(submission.time), |submission| {
            submission.ending.is_invalid()
        })
    };
    let earlier =
        ledger.claims_of(submission.volunteer).rev().filter(|other| other.index < claim.index);
    let earlier: Vec<&LoggedClaim> = earlier.take(CLAIMS_WEIGHED).collect();
    let abandoned = earlier.iter().copied().filter(was_abandoned).count();
    if abandoned >= FEWEST_ABANDONED && abandoned * 3 > earlier.len() {
        let seen =
            format!("its volunteer abandoned {abandoned} of the {} claims before", earlier.len());
        doubts.insert(FlagCode::AbandonedClaims, seen);
    }
    doubts
}
