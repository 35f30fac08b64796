//! Where a grader's next work comes from: its own store, or the queue that a hub shares out.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use benchproof_archive::hub::Client;
use benchproof_archive::hub::wire::Wanted;
use benchproof_archive::{Archive, Regrading, waiting_for};
use benchproof_objects::Id;
use benchproof_rules::records::Derivation;
use benchproof_signer::PublicKey;

use super::job::Job;
use crate::failure::Result;

/// How long a watching grader leaves alone a grading that could not run.
const REST: Duration = Duration::from_secs(5 * 60);

pub(super) struct Queue {
    pub(super) hub: Option<Client>,
    pub(super) grader: PublicKey,
    /// Tells this process apart from others with the same key.
    pub(super) worker: Id,
    pub(super) regrading: Regrading,
    pub(super) watching: bool,
    pub(super) memory: Memory,
}

#[derive(Default)]
pub(super) struct Memory {
    /// Of a local store, so that the log is not searched again for each grading.
    listed: VecDeque<Job>,
    /// When each ended. Without this, one that stays an error would come round for ever.
    tried: HashMap<Derivation, Instant>,
}

impl Queue {
    /// Up to `free` new jobs. A hub also learns that those in `holding` are still in hand.
    pub(super) fn take(
        &mut self,
        archive: &mut Archive,
        free: usize,
        holding: &HashSet<Derivation>,
    ) -> Result<Vec<Job>> {
        let Memory { listed, tried } = &mut self.memory;
        tried.retain(|_, ended| !self.watching || ended.elapsed() < REST);
        let is_new = |derivation: &Derivation| {
            !holding.contains(derivation) && !tried.contains_key(derivation)
        };
        let offered = match &self.hub {
            Some(hub) => {
                // What we cannot run is offered first, and let go again by the next call.
                let more = if free == 0 {
                    0
                } else {
                    u32::try_from(free + tried.len()).unwrap_or(u32::MAX)
                };
                let Regrading { errors, scored_by_others } = self.regrading;
                let (worker, holding) = (self.worker, holding.iter().copied().collect());
                Some(hub.take_work(&Wanted { worker, more, holding, errors, scored_by_others })?)
            }
            None => None,
        };
        if listed.is_empty()
            && free > 0
            && offered.as_ref().is_none_or(|offered| offered.iter().any(is_new))
        {
            archive.refresh()?;
            let waiting = waiting_for(archive.ledger(), self.grader, self.regrading).into_iter();
            let ours = waiting.filter(|(it, _)| {
                is_new(it) && offered.as_ref().is_none_or(|offered| offered.contains(it))
            });
            listed.extend(
                ours.map(|(derivation, run)| Job::new(derivation, &run, archive.log().size())),
            );
        }
        let jobs = listed.drain(..free.min(listed.len())).collect();
        if offered.is_some() {
            listed.clear();
        }
        Ok(jobs)
    }

    /// For a derivation that is still waiting after its turn.
    pub(super) fn set_aside(&mut self, derivation: Derivation) {
        self.memory.tried.insert(derivation, Instant::now());
    }

    /// Known only for a local store.
    pub(super) fn listed(&self) -> usize {
        self.memory.listed.len()
    }
}
