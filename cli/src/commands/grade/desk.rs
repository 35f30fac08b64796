//! Runs gradings side by side, and signs each as it ends, so that a stopped grader loses little.

use std::collections::{HashSet, VecDeque};
use std::sync::atomic::Ordering;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use benchproof_analysis::Explanation;
use benchproof_archive::{Archive, Regrading};
use benchproof_grader::Replayed;
use benchproof_objects::Id;
use benchproof_rules::records::{Derivation, Kind};
use benchproof_signer::SecretKey;
use indicatif::ProgressBar;

use super::job::Job;
use super::queue::Queue;
use super::{Args, Tally, flagging};
use crate::context::Context;
use crate::failing;
use crate::failure::{Exit, Failure, Result};
use crate::running::on_interrupt;

/// Between looks at the queue. A hub gives away work that it has not heard of for two minutes.
const PAUSE: Duration = Duration::from_secs(1);
/// Of a grade's failing tests; `show` has them all.
const TESTS_SHOWN: usize = 10;
const LINES_SHOWN: usize = 3;

struct Desk<'a> {
    context: &'a Context,
    archive: &'a mut Archive,
    args: &'a Args,
    queue: Queue,
    /// Running, or not yet signed.
    in_hand: HashSet<Derivation>,
    /// They wait here while the hub cannot be reached.
    unsigned: VecDeque<(Job, Replayed)>,
    progress: ProgressBar,
    tally: Tally,
}

/// Until nothing is waiting or, when watching, until a signal.
pub(super) fn work(context: &Context, archive: &mut Archive, args: &Args) -> Result<Tally> {
    let queue = Queue {
        hub: context.session()?.map(|session| session.hub),
        grader: context.key()?.public(),
        worker: Id::of(SecretKey::generate()?.public().as_bytes()),
        regrading: Regrading { errors: args.retry_errors, scored_by_others: args.confirm },
        watching: args.watch,
        memory: Default::default(),
    };
    let (store, stop) = (context.store()?, args.watch.then(on_interrupt).transpose()?);
    let progress =
        if args.watch { ProgressBar::hidden() } else { context.ui.progress("Grading", 0) };
    let (in_hand, unsigned, tally) = Default::default();
    let mut desk = Desk { context, archive, args, queue, in_hand, unsigned, progress, tally };

    thread::scope(|scope| {
        let (finished, results) = mpsc::channel();
        let mut last_trouble = None;
        loop {
            let stopping = stop.as_ref().is_some_and(|stop| stop.load(Ordering::Relaxed));
            match desk.turn(stopping) {
                Ok(jobs) => {
                    last_trouble = None;
                    for job in jobs {
                        let (finished, store) = (finished.clone(), &store);
                        scope.spawn(move || {
                            drop(finished.send((job.run(store, &args.sandbox), job)))
                        });
                    }
                }
                Err(failure) if args.watch && failure.exit == Exit::Environment => {
                    if last_trouble.replace(failure.message.clone()).as_ref()
                        != Some(&failure.message)
                    {
                        context.ui.warn(format!("{}; trying again", failure.message));
                    }
                }
                Err(failure) => return Err(failure),
            }
            if desk.in_hand.is_empty() && (stopping || !args.watch) {
                return Ok(desk.tally);
            }
            match results.recv_timeout(PAUSE) {
                Ok((Ok(replayed), job)) => desk.unsigned.push_back((job, replayed)),
                Ok((Err(failure), job)) => desk.give_up(&job, failure),
                Err(_) => {}
            }
        }
    })
}

impl Desk<'_> {
    /// Signs what has ended, flags what is new, and returns what to start.
    fn turn(&mut self, stopping: bool) -> Result<Vec<Job>> {
        self.archive.refresh()?;
        self.archive.ledger().check_signer(Kind::Grade, self.queue.grader)?;
        self.sign_finished()?;
        let say = |line| self.progress.suspend(|| self.context.ui.say(line));
        self.tally.examined.extend(flagging::flag_new(self.context, self.archive, &say)?);

        let workers = if stopping { 0 } else { self.args.workers.get() };
        let mut jobs = Vec::new();
        loop {
            let free = workers.saturating_sub(self.in_hand.len());
            let (taken, failed) =
                (self.queue.take(self.archive, free, &self.in_hand), self.tally.failed.len());
            for job in if jobs.is_empty() { taken? } else { taken.unwrap_or_default() } {
                match self.archive.fetch(&job.trees) {
                    Ok(()) => {
                        self.in_hand.insert(job.derivation);
                        jobs.push(job);
                    }
                    Err(error) => self.give_up(&job, error.into()),
                }
            }
            if self.tally.failed.len() == failed {
                break;
            }
        }
        let left = self.in_hand.len() + self.queue.listed();
        self.progress.set_length(self.progress.position() + left as u64);
        Ok(jobs)
    }

    fn sign_finished(&mut self) -> Result {
        while let Some((job, replayed)) = self.unsigned.pop_front() {
            match self.sign(&job, &replayed) {
                Ok(()) => {}
                Err(failure) if failure.exit == Exit::Environment => {
                    self.unsigned.push_front((job, replayed));
                    return Err(failure);
                }
                Err(failure) => self.give_up(&job, failure),
            }
        }
        Ok(())
    }

    fn sign(&mut self, job: &Job, replayed: &Replayed) -> Result {
        let (ledger, scoring) = (self.archive.ledger(), &replayed.scoring);
        // The answer to an earlier push may have been lost, or a twin with this key was quicker.
        let mut own = ledger.grades(&job.derivation).filter(|it| it.grader == self.queue.grader);
        if !own.any(|it| it.index >= job.log_size && it.outcome == scoring.outcome) {
            let (grade, draft) = replayed.grade(ledger, &job.derivation)?;
            drop(own);
            self.context.sign(self.archive, draft, grade)?;
        }
        self.in_hand.remove(&job.derivation);
        self.tally.failed.remove(&job.derivation);
        self.tally.graded.insert(job.derivation);
        if scoring.outcome.score().is_none() && self.args.retry_errors {
            self.queue.set_aside(job.derivation);
        }
        let why = Explanation { reason: scoring.reason.clone(), failing: scoring.failing.clone() };
        let text = format!(
            "{}: {}\n{}",
            job.title,
            scoring.outcome,
            failing::text(&why, TESTS_SHOWN, LINES_SHOWN)
        );
        self.progress.suspend(|| self.context.ui.say(text.trim_end()));
        self.progress.inc(1);
        Ok(())
    }

    fn give_up(&mut self, job: &Job, failure: Failure) {
        let failure = failure.about(&job.title);
        self.progress.suspend(|| self.context.ui.report(&failure));
        self.progress.inc(1);
        self.in_hand.remove(&job.derivation);
        self.queue.set_aside(job.derivation);
        self.tally.failed.insert(job.derivation, failure);
    }
}
