//! Flags, and what reviewers decided.

use std::collections::{BTreeMap, BTreeSet};

use benchproof_objects::{AnyPage, Page};
use benchproof_signer::PublicKey;
use serde::{Deserialize, Serialize};

use crate::ledger::admit::NewEntry;
use crate::ledger::history::History;
use crate::ledger::refusal::require;
use crate::records::{Decision, Flag, FlagCode, Kind, Review, Role, SubmissionId};
use crate::{Ledger, LoggedSubmission, Refusal};

/// Flags and decisions, each under the position of the entry that it is about.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reviews {
    flags: Page<BTreeMap<u64, History<BTreeSet<FlagCode>>>>,
    decisions: BTreeMap<u64, History<Decision>>,
    /// For each volunteer, its submissions that a review has ever found to cheat.
    pub(crate) accused: BTreeMap<PublicKey, BTreeSet<u64>>,
}

impl Reviews {
    pub(crate) fn page(&self) -> &dyn AnyPage {
        &self.flags
    }
}

pub(crate) struct CheckedReview {
    /// The position of the entry that it is about.
    target: u64,
    decision: Decision,
    /// The volunteer that it bans.
    cheat: Option<PublicKey>,
}

impl Ledger {
    /// Each flag on a submission, with the position of its entry.
    pub fn flags(
        &self,
        submission: &LoggedSubmission,
    ) -> impl Iterator<Item = (u64, FlagCode)> + use<'_> {
        let history = self.reviews.flags.get(&submission.index).into_iter();
        let entries = history.flat_map(|history| history.standing(&self.annulled));
        entries.flat_map(|(index, codes)| codes.iter().map(move |code| (index, *code)))
    }

    /// The review that stands for the entry at `index`, with its own position.
    pub fn decision(&self, index: u64) -> Option<(u64, Decision)> {
        let latest = self.reviews.decisions.get(&index)?.standing(&self.annulled).next_back();
        latest.map(|(position, decision)| (position, *decision))
    }

    /// Voided by a review, or annulled by a revocation.
    pub fn is_void(&self, index: u64) -> bool {
        self.is_annulled(index) || self.voided_by(index).is_some()
    }

    /// The position of the review that voids the entry at `index`: its own, or a later finding
    /// that its volunteer cheated.
    pub fn voided_by(&self, index: u64) -> Option<u64> {
        let restored = match self.decision(index) {
            Some((at, Decision::Restore)) => at,
            Some((at, _)) => return Some(at),
            None => index,
        };
        if self.reviews.accused.is_empty() {
            return None;
        }
        self.found_cheating(self.submission_at(index)?.volunteer).filter(|at| *at > restored)
    }

    /// The position of the latest finding of cheating that still stands.
    pub(crate) fn found_cheating(&self, volunteer: PublicKey) -> Option<u64> {
        let reviews =
            self.reviews.accused.get(&volunteer)?.iter().filter_map(|index| self.decision(*index));
        reviews.filter(|(_, decision)| *decision == Decision::Cheating).map(|(at, _)| at).max()
    }

    /// Whether a grader has signed a flag record for it, even one with no code.
    pub fn has_flag_record(&self, submission: &LoggedSubmission) -> bool {
        self.flag_records(submission).next().is_some()
    }

    /// The positions of those records.
    pub fn flag_records(&self, of: &LoggedSubmission) -> impl Iterator<Item = u64> + use<'_> {
        let history = self.reviews.flags.get(&of.index).into_iter();
        history.flat_map(|history| history.standing(&self.annulled)).map(|(index, _)| index)
    }

    /// It came after its claim had ended, and no review has restored it.
    pub fn is_unexcused(&self, submission: &LoggedSubmission) -> bool {
        submission.late && self.decision(submission.index).is_none()
    }

    /// The flags that no review has answered.
    pub fn open_flags(
        &self,
        submission: &LoggedSubmission,
    ) -> impl Iterator<Item = FlagCode> + use<'_> {
        let reviewed = self.decision(submission.index).map(|(position, _)| position);
        self.flags(submission)
            .filter(move |(index, _)| Some(*index) > reviewed)
            .map(|(_, code)| code)
    }

    /// Returns the position of the submission that it is about.
    pub(crate) fn check_flag(&self, flag: &Flag) -> Result<u64, Refusal> {
        let submission = self.submission(flag.submission);
        let submission = submission.ok_or(Refusal::UnknownSubmission(flag.submission))?;
        require(!flag.codes.is_empty() || self.rules().freezes_by_default(), Refusal::EmptyFlag)?;
        self.check_flag_hiding(flag.details, submission)?;
        self.disclosure.check_fresh([flag.details])?;
        Ok(submission.index)
    }

    pub(crate) fn apply_flag(&mut self, at: NewEntry, submission_index: u64, flag: &Flag) {
        self.disclosure.commit([flag.details]);
        self.reviews.flags.entry(submission_index).or_default().push(at.index, flag.codes.clone());
    }

    pub(crate) fn check_review(&self, review: &Review) -> Result<CheckedReview, Refusal> {
        let is_reviewable = |index: &u64| {
            let kind = self.entry(*index).map(|entry| entry.kind);
            matches!(kind, Some(Kind::Submission | Kind::Grade | Kind::Import))
        };
        let target = self.position(review.target).filter(is_reviewable);
        let target = target.ok_or(Refusal::NotReviewable(review.target))?;
        let mut cheat = None;
        if review.decision == Decision::Cheating {
            let submission = self.submission(SubmissionId::new(review.target.id()));
            cheat = Some(submission.ok_or(Refusal::CheatingNotSubmission)?.volunteer);
        }
        Ok(CheckedReview { target, decision: review.decision, cheat })
    }

    pub(crate) fn apply_review(&mut self, at: NewEntry, review: CheckedReview) {
        match review.cheat {
            Some(cheat) if self.rules().cheating_voids_all() => {
                self.reviews.accused.entry(cheat).or_default().insert(review.target);
            }
            Some(cheat) => self.roster.set(at.index, cheat, &[Role::Volunteer].into(), false),
            None => {}
        }
        self.reviews.decisions.entry(review.target).or_default().push(at.index, review.decision);
    }
}
