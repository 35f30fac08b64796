//! Who is vouched for, and how much the others may hold.
//!
//! Keys are free, so these bounds must hold however many there are.

use benchproof_signer::PublicKey;

use super::admit::NewEntry;
use crate::records::{Benchmark, Role};
use crate::{Ledger, LoggedClaim, LoggedSubmission, Refusal};

/// What one volunteer on probation may hold, over all benchmarks.
pub const PROBATION_CLAIMS: usize = 2;
/// How many of its runs may be claimed, or wait for a grade.
pub const PROBATION_WAITING: usize = 10;
/// All of them together hold at most one in this many of a benchmark's cells, and at least one.
const SHARE_OF_CELLS: usize = 4;

impl Ledger {
    /// Whether what the volunteer sends from now on would be on probation.
    pub fn is_on_probation(&self, volunteer: PublicKey) -> bool {
        self.rules().has_probation() && !self.vouches_for(volunteer, self.size())
    }

    pub fn is_vouched(&self, submission: &LoggedSubmission) -> bool {
        !submission.needs_vouching || self.vouches_for(submission.volunteer, submission.index)
    }

    pub fn is_vouched_claim(&self, claim: &LoggedClaim) -> bool {
        !claim.rules.has_probation() || self.vouches_for(claim.volunteer, claim.index)
    }

    /// It held a grant when the entry at `index` came, or has been given one since. So a later
    /// revocation takes nothing away, unless it reaches back.
    fn vouches_for(&self, volunteer: PublicKey, index: u64) -> bool {
        let mut changes = self.role_changes(volunteer, Role::Volunteer).rev();
        changes.find(|(at, granted)| *granted || *at < index).is_some_and(|(_, granted)| granted)
    }

    /// The bounds on one more claim by a volunteer on probation.
    pub(crate) fn check_probation(
        &self,
        at: NewEntry,
        volunteer: PublicKey,
        benchmark: &Benchmark,
    ) -> Result<(), Refusal> {
        let held = self.held_by(volunteer, at.time).count();
        if held >= PROBATION_CLAIMS {
            return Err(Refusal::ProbationClaimLimit(PROBATION_CLAIMS));
        }
        let waiting = self.submissions_of(volunteer).rev().filter(|it| self.lacks_grade(it));
        if held + waiting.take(PROBATION_WAITING).count() >= PROBATION_WAITING {
            return Err(Refusal::ProbationWaitingLimit(PROBATION_WAITING));
        }
        let share = (self.cell_count(benchmark) / SHARE_OF_CELLS).max(1);
        let claims = self.claims.on_probation.iter().map(|number| &self.claims.all[*number]);
        let shared = claims.filter(|claim| {
            claim.benchmark == benchmark.name
                && self.is_held(claim, at.time)
                && !self.is_vouched_claim(claim)
        });
        if shared.count() >= share { Err(Refusal::ProbationShareFull(share)) } else { Ok(()) }
    }

    fn lacks_grade(&self, submission: &LoggedSubmission) -> bool {
        !submission.ending.is_invalid()
            && !self.is_void(submission.index)
            && self.runs_of(submission).any(|run| self.grades_on(&run).next().is_none())
    }
}
