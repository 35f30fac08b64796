//! Flags, and what reviewers decided.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::ledger::admit::Place;
use crate::ledger::history::History;
use crate::ledger::refusal::require;
use crate::records::{Decision, Flag, FlagCode, Kind, Review, Role};
use crate::{Attempt, Ledger, Refusal};

/// Both by the position of the entry that they are about.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Reviews {
    flags: BTreeMap<u64, History<BTreeSet<FlagCode>>>,
    decisions: BTreeMap<u64, History<Decision>>,
}

impl Ledger {
    /// Each flag on a submission, with the position of its entry.
    pub fn flags(&self, attempt: &Attempt) -> impl Iterator<Item = (u64, FlagCode)> + use<'_> {
        let history = self.reviews.flags.get(&attempt.index).into_iter();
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
        self.is_annulled(index)
            || self.decision(index).is_some_and(|(_, decision)| decision != Decision::Restore)
    }

    /// It came after its lease, and no review has restored it.
    pub fn is_unexcused(&self, attempt: &Attempt) -> bool {
        attempt.late && self.decision(attempt.index).is_none()
    }

    /// The flags that no review has answered.
    pub fn open_flags(&self, attempt: &Attempt) -> impl Iterator<Item = FlagCode> + use<'_> {
        let reviewed = self.decision(attempt.index).map(|(position, _)| position);
        self.flags(attempt).filter(move |(index, _)| Some(*index) > reviewed).map(|(_, code)| code)
    }

    pub(crate) fn admit_flag(&mut self, at: Place, flag: &Flag) -> Result<(), Refusal> {
        let unknown = Refusal::UnknownTarget { id: flag.submission, expected: "a submission" };
        let attempt = self.attempt(flag.submission).ok_or(unknown)?;
        require(!flag.codes.is_empty(), "it raises no flag")?;
        let tells = self.is_hidden(attempt.artifacts) && !flag.details.is_withheld();
        require(!tells, "the details of a flag on withheld evidence must be withheld too")?;
        let index = attempt.index;
        self.disclosure.commit_fresh([flag.details])?;
        self.reviews.flags.entry(index).or_default().push(at.index, flag.codes.clone());
        Ok(())
    }

    pub(crate) fn admit_review(&mut self, at: Place, review: &Review) -> Result<(), Refusal> {
        let target =
            self.position(review.target).and_then(|index| Some((index, *self.entry(index)?)));
        let reviewable = target.filter(|(_, entry)| {
            matches!(entry.kind, Kind::Submission | Kind::Grade | Kind::Import)
        });
        let unknown = Refusal::UnknownTarget {
            id: review.target,
            expected: "a submission, a grade or an import",
        };
        let (index, _) = reviewable.ok_or(unknown)?;
        if review.decision == Decision::Cheating {
            let cheat = self.attempt(review.target).map(|attempt| attempt.volunteer);
            let cheat =
                cheat.ok_or(Refusal::Malformed("only a submission can be found to cheat"))?;
            self.roster.set(at.index, cheat, &[Role::Volunteer].into(), false);
        }
        self.reviews.decisions.entry(index).or_default().push(at.index, review.decision);
        Ok(())
    }
}
