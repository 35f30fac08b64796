//! One grader's end of the queue.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use benchproof_objects::{Held, Id};
use benchproof_rules::SubmittedRun;
use benchproof_rules::records::{Derivation, Task};
use benchproof_signer::PublicKey;

use super::holds::Queue;
use super::waiting::{Regrading, waiting_for};
use crate::hub::wire::Wanted;
use crate::hub::{Client, HubError};
use crate::{Archive, ArchiveError};

#[derive(Debug, thiserror::Error)]
pub enum QueueError {
    #[error(transparent)]
    Hub(#[from] HubError),
    #[error(transparent)]
    Archive(#[from] ArchiveError),
}

/// One derivation to grade, with all that the ledger says of it.
#[derive(Debug)]
pub struct Grading {
    pub derivation: Derivation,
    /// Names the first submission that has this derivation.
    pub title: String,
    /// The size of the log when it was found waiting.
    pub log_size: u64,
    /// What a replica must fetch first.
    pub trees: Vec<Held>,
    pub task: Task,
    pub allow_host_image: bool,
}

impl Grading {
    fn new(derivation: Derivation, run: &SubmittedRun<'_>, log_size: u64) -> Self {
        let (task, submission) = (run.task.task.clone(), run.submission);
        let trees = [task.files.into(), run.task.tests_files, derivation.artifacts];
        let (id, agent) = (submission.id.short(), &submission.contestant.agent);
        Self {
            derivation,
            title: format!("{id}  {} by {agent}", task.name),
            log_size,
            trees: trees.into_iter().chain(task.solution).collect(),
            task,
            allow_host_image: run.benchmark.allow_host_image,
        }
    }
}

/// Takes work from a hub's queue, or from one of its own.
pub struct QueueClient {
    place: Place,
    grader: PublicKey,
    /// Tells this process apart from others with the same key.
    worker: Id,
    regrading: Regrading,
    /// Taken from the queue, and not yet started.
    backlog: VecDeque<Grading>,
    /// Each with the time when it may be tried again, if ever.
    set_aside: HashMap<Derivation, Option<Instant>>,
}

enum Place {
    Here(Queue),
    Hub(Box<Client>),
}

impl QueueClient {
    /// `hub` is the one that the grader's archive is a replica of, if any.
    pub fn new(
        hub: Option<Client>,
        grader: PublicKey,
        regrading: Regrading,
    ) -> benchproof_objects::Result<Self> {
        let mut worker = [0; 32];
        getrandom::fill(&mut worker).map_err(benchproof_objects::Error::Random)?;
        Ok(Self {
            place: hub.map_or_else(|| Place::Here(Queue::default()), |hub| Place::Hub(hub.into())),
            grader,
            worker: Id::from_bytes(worker),
            regrading,
            backlog: VecDeque::new(),
            set_aside: HashMap::new(),
        })
    }

    /// Up to `free` new gradings. It also renews the holds on those `in_hand`.
    pub fn take(
        &mut self,
        archive: &mut Archive,
        free: usize,
        in_hand: &HashSet<Derivation>,
        now: Instant,
    ) -> Result<Vec<Grading>, QueueError> {
        self.set_aside.retain(|_, until| until.is_none_or(|until| now < until));
        let is_new = |it: &Derivation| !in_hand.contains(it) && !self.set_aside.contains_key(it);
        let wanted = |more: usize| Wanted {
            worker: self.worker,
            more: u32::try_from(more).unwrap_or(u32::MAX),
            holding: in_hand.iter().copied().collect(),
            errors: self.regrading.errors,
            scored_by_others: self.regrading.scored_by_others,
        };
        let (given, kept) = match &self.place {
            // Nobody shares this queue, so take everything, and search the log only once for it.
            Place::Here(queue) if free > 0 && self.backlog.is_empty() => {
                archive.refresh()?;
                let all = wanted(usize::MAX);
                (queue.hand_out(archive.ledger(), self.grader, &all, now), usize::MAX)
            }
            Place::Here(_) => (Vec::new(), 0),
            Place::Hub(hub) => {
                // The hub offers again what is set aside here. The next call lets it go.
                let more = if free == 0 { 0 } else { free + self.set_aside.len() };
                let offered = hub.take_work(&wanted(more))?;
                let mut waiting = Vec::new();
                if offered.iter().any(is_new) {
                    archive.refresh()?;
                    waiting = waiting_for(archive.ledger(), self.grader, self.regrading);
                    waiting.retain(|(derivation, _)| offered.contains(derivation));
                }
                (waiting, free)
            }
        };
        let new = given.into_iter().filter(|(derivation, _)| is_new(derivation)).take(kept);
        let log_size = archive.log().size();
        self.backlog.extend(new.map(|(derivation, run)| Grading::new(derivation, &run, log_size)));
        Ok(self.backlog.drain(..free.min(self.backlog.len())).collect())
    }

    /// Passes over a derivation that is still waiting after its grading, for a while or for good.
    /// Otherwise one that stays an error would come round for ever.
    pub fn set_aside(&mut self, derivation: Derivation, rest: Option<Duration>, now: Instant) {
        self.set_aside.insert(derivation, rest.map(|rest| now + rest));
    }

    /// How many gradings are known to come. A hub does not say.
    pub fn backlog(&self) -> usize {
        self.backlog.len()
    }
}
