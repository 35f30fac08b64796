//! One grader's end of the queue.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use benchproof_objects::{Held, Id};
use benchproof_rules::Ledger;
use benchproof_rules::records::{Derivation, Kind, Task};
use benchproof_signer::PublicKey;

use super::waiting::{Regrading, Turn, waiting_for};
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
    /// Names the foremost submission that has this derivation.
    pub title: String,
    /// The size of the log when it was found waiting.
    pub log_size: u64,
    /// What a replica must fetch first.
    pub trees: Vec<Held>,
    pub task: Task,
    pub allow_host_image: bool,
    pub tests_are_hidden: bool,
    /// The grading in hand that must stop to make room for it.
    pub displaces: Option<Derivation>,
}

struct Waiting {
    derivation: Derivation,
    turn: Turn,
    /// The position of its foremost submission.
    index: u64,
}

impl Waiting {
    fn grading(&self, ledger: &Ledger, displaces: Option<Derivation>) -> Option<Grading> {
        let (derivation, submission) = (self.derivation, ledger.submission_at(self.index)?);
        let run = ledger.runs_of(submission).find(|run| run.derivation() == Some(derivation))?;
        let task = run.task.task.clone();
        let trees = [task.files.into(), run.task.tests_files, derivation.artifacts];
        let (id, agent) = (submission.id.short(), &submission.contestant.agent);
        Some(Grading {
            derivation,
            title: format!("{id}  {} by {agent}", task.name),
            log_size: ledger.size(),
            trees: trees.into_iter().chain(task.solution).collect(),
            task,
            allow_host_image: run.benchmark.allow_host_image,
            tests_are_hidden: ledger.hides_runs_of(run.task),
            displaces,
        })
    }
}

/// Takes work from a hub's queue, or straight from a local log.
pub struct QueueClient {
    hub: Option<Client>,
    grader: PublicKey,
    /// Tells this process apart from others with the same key.
    worker: Id,
    regrading: Regrading,
    /// Not yet started, in the queue's order.
    backlog: VecDeque<Waiting>,
    /// The size of the log when the backlog was drawn up, unless it is known to be out of date.
    searched: Option<usize>,
    /// The turn of each grading in hand.
    turns: HashMap<Derivation, Turn>,
    /// Each with the time when it may be tried again, if ever.
    set_aside: HashMap<Derivation, Option<Instant>>,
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
            hub,
            grader,
            worker: Id::from_bytes(worker),
            regrading,
            backlog: VecDeque::new(),
            searched: None,
            turns: HashMap::new(),
            set_aside: HashMap::new(),
        })
    }

    /// Up to `free` new gradings, and one more for each of those `in_hand` whose turn is later
    /// than that of a waiting one. It also renews the holds on those in hand.
    pub fn take(
        &mut self,
        archive: &mut Archive,
        free: usize,
        in_hand: &HashSet<Derivation>,
        now: Instant,
    ) -> Result<Vec<Grading>, QueueError> {
        self.set_aside.retain(|_, until| until.is_none_or(|until| now < until));
        self.turns.retain(|derivation, _| in_hand.contains(derivation));
        let may_yield = self.turns.values().any(|turn| *turn != Turn::Vouched);
        if self.hub.is_some() {
            self.ask_hub(archive, free, may_yield, in_hand)?;
        } else if free > 0 || may_yield {
            archive.refresh()?;
            if (free > 0 && self.backlog.is_empty()) || self.is_stale(archive.ledger()) {
                self.search(archive.ledger(), in_hand);
            }
        }

        let mut taken = Vec::new();
        let room = self.room(free);
        for (waiting, displaces) in self.backlog.drain(..room.len()).zip(room) {
            self.turns.insert(waiting.derivation, waiting.turn);
            self.searched = self.searched.filter(|_| displaces.is_none());
            taken.extend(waiting.grading(archive.ledger(), displaces));
        }
        if self.hub.is_some() {
            // The next call lets go of what was offered and not taken.
            self.backlog.clear();
        }
        Ok(taken)
    }

    /// Renews the holds on the gradings `in_hand`, and takes no more.
    pub fn keep(&self, in_hand: &HashSet<Derivation>) -> Result<(), QueueError> {
        self.offers(0, in_hand).map(drop)
    }

    /// Leaves in the backlog what the hub has given to this worker.
    fn ask_hub(
        &mut self,
        archive: &mut Archive,
        free: usize,
        may_yield: bool,
        in_hand: &HashSet<Derivation>,
    ) -> Result<(), QueueError> {
        let mut wanted = free;
        if may_yield {
            self.search(archive.ledger(), in_hand);
            wanted = self.room(free).len().max(free);
        }
        self.backlog.clear();
        // The hub offers again what is set aside here.
        let more = if wanted == 0 { 0 } else { wanted + self.set_aside.len() };
        let offered = self.offers(more, in_hand)?;
        if offered.iter().any(|it| !self.set_aside.contains_key(it)) {
            archive.refresh()?;
            self.search(archive.ledger(), in_hand);
            self.backlog.retain(|waiting| offered.contains(&waiting.derivation));
        }
        Ok(())
    }

    fn offers(
        &self,
        more: usize,
        in_hand: &HashSet<Derivation>,
    ) -> Result<Vec<Derivation>, QueueError> {
        let Some(hub) = &self.hub else { return Ok(Vec::new()) };
        Ok(hub.take_work(&Wanted {
            worker: self.worker,
            more: u32::try_from(more).unwrap_or(u32::MAX),
            holding: in_hand.iter().copied().collect(),
            errors: self.regrading.errors,
            scored_by_others: self.regrading.scored_by_others,
        })?)
    }

    /// Grades and flags put nothing new in the queue, so a long backlog is searched for only once.
    fn is_stale(&self, ledger: &Ledger) -> bool {
        let since = self.searched.map(|size| ledger.entries().since(size));
        since.is_none_or(|mut new| new.any(|it| !matches!(it.kind, Kind::Grade | Kind::Flag)))
    }

    fn search(&mut self, ledger: &Ledger, in_hand: &HashSet<Derivation>) {
        let policy = ledger.policy();
        self.backlog.clear();
        self.searched = Some(ledger.entries().len());
        for (derivation, run) in waiting_for(ledger, self.grader, self.regrading) {
            let turn = Turn::of(ledger, &policy, &run);
            if in_hand.contains(&derivation) {
                // Its volunteer may have been vouched for, or a vouched run may share it by now.
                self.turns.insert(derivation, turn);
            } else if !self.set_aside.contains_key(&derivation) {
                self.backlog.push_back(Waiting { derivation, turn, index: run.submission.index });
            }
        }
    }

    /// For each at the front of the backlog that can start now, what it displaces.
    fn room(&self, free: usize) -> Vec<Option<Derivation>> {
        let mut last_first = Vec::from_iter(&self.turns);
        last_first.sort_by_key(|(_, turn)| std::cmp::Reverse(**turn));
        let outranked = self.backlog.iter().skip(free).zip(last_first);
        let outranked = outranked.take_while(|(waiting, (_, turn))| waiting.turn < **turn);
        let displaced = outranked.map(|(_, (derivation, _))| Some(*derivation));
        std::iter::repeat_n(None, free.min(self.backlog.len())).chain(displaced).collect()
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
