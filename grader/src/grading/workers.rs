//! Runs gradings side by side, and signs each as it ends, so that a stopped grader loses little.

use std::collections::{HashSet, VecDeque};
use std::num::NonZeroUsize;
use std::sync::atomic::Ordering;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use benchproof_archive::hub::Client;
use benchproof_archive::{Archive, Grading, QueueClient, Regrading};
use benchproof_rules::records::{Derivation, Kind};
use benchproof_sandbox::Cancel;
use benchproof_signer::SecretKey;
use benchproof_store::Store;

use super::error::GradingError;
use super::observer::{Event, Observer};
use super::tally::Tally;
use super::{flagging, job};
use crate::signing::sign;
use crate::{Replayed, Sandboxes};

/// Between looks at the queue. A hub gives away work that it has not heard of for two minutes.
const PAUSE: Duration = Duration::from_secs(1);
/// How long a watching grader leaves alone a derivation that it could not score.
const REST: Duration = Duration::from_secs(5 * 60);

pub struct Grader<'a> {
    /// The hub that the archive is a replica of, if any.
    pub hub: Option<Client>,
    pub key: SecretKey,
    /// The archive's store, opened again for the workers to read.
    pub store: Store,
    pub sandboxes: &'a dyn Sandboxes,
    pub workers: NonZeroUsize,
    pub regrading: Regrading,
    /// Keep grading what comes in until this is set, then finish the gradings in hand.
    pub watch_until: Option<Cancel>,
}

impl Grader<'_> {
    /// Unless it is watching, it returns once nothing is waiting.
    pub fn run<O: Observer>(
        &self,
        archive: &mut Archive,
        observer: &mut O,
    ) -> Result<Tally, O::Error> {
        let queue = QueueClient::new(self.hub.clone(), self.key.public(), self.regrading);
        let mut dispatcher = Dispatcher {
            grader: self,
            archive,
            observer,
            queue: queue.map_err(GradingError::Store)?,
            in_hand: HashSet::new(),
            unsigned: VecDeque::new(),
            tally: Tally::new(self.key.public()),
        };
        let (store, sandboxes, watching) =
            (&self.store, self.sandboxes, self.watch_until.is_some());
        thread::scope(|scope| {
            let (finished, results) = mpsc::channel();
            loop {
                let stopping =
                    self.watch_until.as_ref().is_some_and(|it| it.load(Ordering::Relaxed));
                match dispatcher.step(if stopping { 0 } else { self.workers.get() }) {
                    Ok(gradings) => {
                        for grading in gradings {
                            let finished = finished.clone();
                            scope.spawn(move || {
                                drop(finished.send((job::run(&grading, store, sandboxes), grading)))
                            });
                        }
                    }
                    Err(error) if watching && dispatcher.observer.is_passing(&error) => {
                        dispatcher.observer.observe(Event::Retrying(error));
                    }
                    Err(error) => return Err(error),
                }
                if dispatcher.in_hand.is_empty() && (stopping || !watching) {
                    return Ok(dispatcher.tally);
                }
                match results.recv_timeout(PAUSE) {
                    Ok((Ok(replayed), grading)) => {
                        dispatcher.unsigned.push_back((grading, replayed))
                    }
                    Ok((Err(error), grading)) => dispatcher.give_up(&grading, error.into()),
                    Err(_) => {}
                }
            }
        })
    }
}

/// Does all that touches the log or the queue, on one thread.
struct Dispatcher<'a, O> {
    grader: &'a Grader<'a>,
    archive: &'a mut Archive,
    observer: &'a mut O,
    queue: QueueClient,
    /// Running, or not yet signed.
    in_hand: HashSet<Derivation>,
    /// They wait here while the hub cannot be reached.
    unsigned: VecDeque<(Grading, Replayed)>,
    tally: Tally,
}

impl<O: Observer> Dispatcher<'_, O> {
    /// Signs what has ended, flags what is new, and returns what to start.
    fn step(&mut self, workers: usize) -> Result<Vec<Grading>, O::Error> {
        let key = &self.grader.key;
        self.archive.refresh().map_err(GradingError::Archive)?;
        let allowed = self.archive.ledger().check_signer(Kind::Grade, key.public());
        allowed.map_err(GradingError::NotAGrader)?;
        self.sign_finished()?;
        self.tally.examined.extend(flagging::flag_new(self.archive, key, self.observer)?);
        let gradings = self.take(workers)?;
        self.observer.observe(Event::Left(self.in_hand.len() + self.queue.backlog()));
        Ok(gradings)
    }

    /// Work for the free workers, with its files fetched. What cannot be fetched is replaced.
    fn take(&mut self, workers: usize) -> Result<Vec<Grading>, GradingError> {
        let mut ready = Vec::new();
        loop {
            let free = workers.saturating_sub(self.in_hand.len());
            let taken = self.queue.take(self.archive, free, &self.in_hand, Instant::now());
            // What is in hand by now must be started, even if the queue fails.
            let taken = if ready.is_empty() { taken? } else { taken.unwrap_or_default() };
            let expected = ready.len() + taken.len();
            for grading in taken {
                match self.archive.fetch(&grading.trees) {
                    Ok(()) => {
                        self.in_hand.insert(grading.derivation);
                        ready.push(grading);
                    }
                    Err(error) => self.give_up(&grading, GradingError::Archive(error).into()),
                }
            }
            if ready.len() == expected {
                return Ok(ready);
            }
        }
    }

    fn sign_finished(&mut self) -> Result<(), O::Error> {
        while let Some((grading, replayed)) = self.unsigned.pop_front() {
            match self.sign(&grading, &replayed).map_err(O::Error::from) {
                Ok(()) => {}
                Err(error) if self.observer.is_passing(&error) => {
                    self.unsigned.push_front((grading, replayed));
                    return Err(error);
                }
                Err(error) => self.give_up(&grading, error),
            }
        }
        Ok(())
    }

    fn sign(&mut self, grading: &Grading, replayed: &Replayed) -> Result<(), GradingError> {
        let (key, derivation, scoring) = (&self.grader.key, grading.derivation, &replayed.scoring);
        // The answer to an earlier push may have been lost, or another process with this key may
        // have been quicker.
        let is_logged = self.archive.ledger().grades(&derivation).any(|it| {
            it.grader == key.public()
                && it.index >= grading.log_size
                && it.outcome == scoring.outcome
        });
        if !is_logged {
            let (grade, draft) = replayed.grade(self.archive.ledger(), &derivation)?;
            sign(self.archive, key, draft, grade)?;
        }
        self.in_hand.remove(&derivation);
        self.tally.graded.insert(derivation);
        if scoring.outcome.score().is_none() && self.grader.regrading.errors {
            self.set_aside(derivation);
        }
        self.observer.observe(Event::Graded(grading, scoring));
        Ok(())
    }

    fn give_up(&mut self, grading: &Grading, error: O::Error) {
        self.in_hand.remove(&grading.derivation);
        self.set_aside(grading.derivation);
        self.observer.observe(Event::GaveUp(grading, error));
    }

    fn set_aside(&mut self, derivation: Derivation) {
        let rest = self.grader.watch_until.is_some().then_some(REST);
        self.queue.set_aside(derivation, rest, Instant::now());
    }
}
