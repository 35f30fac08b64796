//! Does all of a grader's work that touches the log or the queue, on one thread.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use benchproof_archive::{Archive, Grading, QueueClient};
use benchproof_rules::records::{Derivation, Fault, Kind, Outcome};
use benchproof_sandbox::Cancel;

use super::error::GradingError;
use super::flagging::Examiner;
use super::observer::{Event, Observer};
use super::tally::Tally;
use super::workers::Grader;
use crate::Replayed;
use crate::signing::sign;

/// How long a watching grader leaves alone a derivation that it could not score.
const REST: Duration = Duration::from_secs(5 * 60);

pub(super) struct Dispatcher<'a, O> {
    grader: &'a Grader<'a>,
    archive: &'a mut Archive,
    pub(super) observer: &'a mut O,
    queue: QueueClient,
    examiner: Examiner<'a>,
    /// Running, or not yet signed. Each with the way to stop it.
    in_hand: HashMap<Derivation, Cancel>,
    /// They wait here while the hub cannot be reached.
    unsigned: VecDeque<(Grading, Replayed)>,
    graded: HashSet<Derivation>,
}

impl<'a, O: Observer> Dispatcher<'a, O> {
    pub(super) fn new(
        grader: &'a Grader<'a>,
        archive: &'a mut Archive,
        observer: &'a mut O,
    ) -> Result<Self, GradingError> {
        Ok(Self {
            queue: QueueClient::new(grader.hub.clone(), grader.key.public(), grader.regrading)?,
            examiner: Examiner::new(archive, &grader.key, grader.watch_until.is_some())?,
            in_hand: HashMap::new(),
            unsigned: VecDeque::new(),
            graded: HashSet::new(),
            grader,
            archive,
            observer,
        })
    }

    /// Signs what has ended, and returns what to start.
    pub(super) fn step(&mut self, stopping: bool) -> Result<Vec<(Grading, Cancel)>, O::Error> {
        self.archive.refresh().map_err(GradingError::Archive)?;
        let allowed = self.archive.ledger().check_signer(Kind::Grade, self.grader.key.public());
        allowed.map_err(GradingError::NotAGrader)?;
        self.sign_finished()?;
        let mut gradings = Vec::new();
        if stopping {
            self.queue.keep(&self.holding()).map_err(GradingError::Queue)?;
        } else {
            gradings = self.take()?;
        }
        self.observer.observe(Event::Left(self.in_hand.len() + self.queue.backlog()));
        Ok(gradings)
    }

    /// Returns whether more submissions are waiting for that.
    pub(super) fn examine_others(&mut self) -> bool {
        self.examiner.in_spare_time(self.archive, self.observer)
    }

    pub(super) fn ended(&mut self, grading: Grading, result: Result<Replayed, GradingError>) {
        match result {
            Ok(replayed) => self.unsigned.push_back((grading, replayed)),
            Err(error) => self.give_up(&grading, error.into()),
        }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.in_hand.is_empty()
    }

    pub(super) fn into_tally(self) -> Tally {
        Tally::new(self.grader.key.public(), self.examiner.examined, self.graded)
    }

    fn holding(&self) -> HashSet<Derivation> {
        self.in_hand.keys().copied().collect()
    }

    /// Work for the workers, fetched and examined. What cannot be is replaced.
    fn take(&mut self) -> Result<Vec<(Grading, Cancel)>, GradingError> {
        let mut ready = Vec::new();
        loop {
            let free = self.grader.workers.get().saturating_sub(self.in_hand.len());
            let holding = self.holding();
            let taken = self.queue.take(self.archive, free, &holding, Instant::now());
            // What is in hand by now must be started, even if the queue fails.
            let taken = if ready.is_empty() { taken? } else { taken.unwrap_or_default() };
            let expected = ready.len() + taken.len();
            for grading in taken {
                if let Err(error) = self.prepare(&grading) {
                    self.give_up(&grading, error.into());
                    continue;
                }
                if let Some(displaced) = grading.displaces.and_then(|it| self.in_hand.remove(&it)) {
                    displaced.store(true, Ordering::Relaxed);
                }
                let cancel = Cancel::default();
                self.in_hand.insert(grading.derivation, cancel.clone());
                ready.push((grading, cancel));
            }
            if ready.len() == expected {
                return Ok(ready);
            }
        }
    }

    /// The patch is examined now, since it may be removed while its tests run.
    fn prepare(&mut self, grading: &Grading) -> Result<(), GradingError> {
        self.archive.fetch_unless_lost(&grading.trees)?;
        self.examiner.before_grading(self.archive, &grading.derivation, self.observer)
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
        let can_say_so = self.archive.ledger().rules().grades_missing_input();
        if scoring.outcome == Outcome::Error(Fault::MissingInput) && !can_say_so {
            self.in_hand.remove(&derivation);
            self.set_aside(derivation);
            self.observer.observe(Event::InputLost(grading, &scoring.reason));
            return Ok(());
        }
        self.examiner.note_doubts(self.archive.ledger(), &derivation, &replayed.doubts);
        // Runs that share the derivation may have come while it was graded.
        self.examiner.before_grading(self.archive, &derivation, self.observer)?;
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
        self.graded.insert(derivation);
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
