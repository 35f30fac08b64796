//! Which submissions a grader's key has yet to examine.
//!
//! A clean submission leaves nothing in the log, so the store's index remembers this. Losing it
//! costs only time: no flag is raised twice.

use std::collections::BTreeSet;

use benchproof_objects::Result;
use benchproof_rules::records::Kind;
use benchproof_rules::{Ledger, LoggedSubmission};
use benchproof_signer::PublicKey;
use benchproof_store::Store;

pub(super) struct Unexamined {
    cache_key: String,
    /// What the index holds: `next`, then each position.
    saved: Vec<u8>,
    /// The first entry that has not been looked at.
    next: u64,
    /// A void run stays here, since a review may bring it back.
    pub(super) positions: BTreeSet<u64>,
}

impl Unexamined {
    pub(super) fn load(store: &Store, ledger: &Ledger, grader: PublicKey) -> Result<Self> {
        let cache_key = format!("examined-by-{grader}");
        let saved = store.cached(&cache_key)?.unwrap_or_default();
        let mut numbers = saved.as_chunks().0.iter().copied().map(u64::from_be_bytes);
        // A log that has been put back to an earlier size will use those positions again.
        let next = numbers.next().filter(|next| *next <= ledger.size()).unwrap_or(0);
        let positions = numbers.filter(|position| *position < next).collect();
        let mut loaded = Self { cache_key, saved, next, positions };
        loaded.add_awaited(ledger);
        Ok(loaded)
    }

    /// Takes in the log's new entries.
    pub(super) fn catch_up(&mut self, ledger: &Ledger) {
        let new = self.next..ledger.size();
        let submissions = new.clone().filter_map(|index| ledger.submission_at(index));
        let is_due = |it: &&LoggedSubmission| !it.ending.is_invalid() && !was_examined(ledger, it);
        self.positions.extend(submissions.filter(is_due).map(|it| it.index));
        // A revocation can annul the record that a run was examined.
        if new.filter_map(|index| ledger.entry(index)).any(|entry| entry.kind == Kind::Revoke) {
            self.add_awaited(ledger);
        }
        self.next = ledger.size();
    }

    fn add_awaited(&mut self, ledger: &Ledger) {
        let awaited = ledger
            .submitted_runs()
            .filter(|run| ledger.awaits_examination(run) && !run.submission.ending.is_invalid());
        self.positions.extend(awaited.map(|run| run.submission.index));
    }

    pub(super) fn save(&mut self, store: &Store) -> Result<()> {
        let numbers = [&self.next].into_iter().chain(&self.positions);
        let bytes: Vec<u8> = numbers.flat_map(|number| number.to_be_bytes()).collect();
        if bytes != self.saved {
            store.cache(&self.cache_key, &bytes)?;
            self.saved = bytes;
        }
        Ok(())
    }
}

/// Whether the log shows that a grader has examined it, so that a new one need not fetch all the
/// evidence that there has ever been. A grade shows that, but not of a repeat, which shares one.
fn was_examined(ledger: &Ledger, submission: &LoggedSubmission) -> bool {
    let is_graded = |run| ledger.grades_on(&run).any(|grade| grade.index > submission.index);
    match submission.repeats {
        true => ledger.has_flag_record(submission),
        false => ledger.runs_of(submission).any(is_graded),
    }
}
