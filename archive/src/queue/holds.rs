//! Shares out what is waiting, so that graders do not repeat each other's work.
//!
//! A hold on a derivation is soft. It is in no log and ends with the process: at worst, a grading
//! is done twice, and the rules count each grader's first.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use benchproof_objects::Id;
use benchproof_rules::records::Derivation;
use benchproof_rules::{Ledger, Standing, SubmittedRun};
use benchproof_signer::PublicKey;

use super::waiting::{Regrading, waiting_for};
use crate::hub::wire::Wanted;

const HELD_FOR: Duration = Duration::from_secs(120);

/// Knows who holds which derivation. What is waiting follows from the ledger.
#[derive(Default)]
pub struct Queue {
    holds: Mutex<HashMap<Derivation, Vec<Hold>>>,
}

#[derive(Clone, Copy)]
struct Hold {
    grader: PublicKey,
    worker: Id,
    renewed: Instant,
}

impl Queue {
    /// New work in the queue's order, each with its foremost run. The worker's holds become those
    /// that it names and those that it is given, for two minutes.
    pub fn hand_out<'a>(
        &self,
        ledger: &'a Ledger,
        grader: PublicKey,
        wanted: &Wanted,
        now: Instant,
    ) -> Vec<(Derivation, SubmittedRun<'a>)> {
        let Wanted { worker, errors, scored_by_others, .. } = *wanted;
        let waiting = match wanted.more {
            0 => Vec::new(),
            _ => waiting_for(ledger, grader, Regrading { errors, scored_by_others }),
        };
        let own = Hold { grader, worker, renewed: now };
        let mut holds = self.holds.lock().unwrap_or_else(PoisonError::into_inner);
        holds.retain(|_, held| {
            held.retain(|it| (it.grader, it.worker) != (grader, worker));
            held.retain(|it| now.duration_since(it.renewed) < HELD_FOR);
            !held.is_empty()
        });
        for derivation in &wanted.holding {
            holds.entry(*derivation).or_default().push(own);
        }
        let is_free = |(derivation, run): &(Derivation, SubmittedRun<'_>)| {
            let held = holds.get(derivation).map_or(&[][..], Vec::as_slice);
            // A grader whose grade is in has no vote left to give, whatever it still holds.
            let has_graded =
                |hold: &&Hold| ledger.grades_on(run).any(|it| it.grader == hold.grader);
            let coming = held.iter().filter(|hold| !has_graded(hold)).count();
            held.iter().all(|hold| hold.grader != grader)
                && (scored_by_others || coming < votes_needed(ledger, run))
        };
        let taken: Vec<_> =
            waiting.into_iter().filter(is_free).take(wanted.more as usize).collect();
        for (derivation, _) in &taken {
            holds.entry(*derivation).or_default().push(own);
        }
        taken
    }
}

/// How many more graders must score a run. A dispute needs one more.
fn votes_needed(ledger: &Ledger, run: &SubmittedRun<'_>) -> usize {
    let quorum = ledger.policy().graders;
    let scored = ledger.grades_on(run).filter(|grade| grade.outcome.score().is_some());
    let voters: HashSet<PublicKey> = scored.map(|grade| grade.grader).collect();
    match ledger.agreement(run, quorum) {
        Standing::Sample { .. } => 0,
        _ => (quorum as usize).saturating_sub(voters.len()).max(1),
    }
}
