//! Runs gradings side by side, and signs each as it ends, so that a stopped grader loses little.

use std::num::NonZeroUsize;
use std::sync::atomic::Ordering;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use benchproof_archive::hub::Client;
use benchproof_archive::{Archive, Regrading};
use benchproof_sandbox::Cancel;
use benchproof_signer::SecretKey;
use benchproof_store::Store;

use super::dispatcher::Dispatcher;
use super::job;
use super::observer::{Event, Observer};
use super::tally::Tally;
use crate::Sandboxes;

/// Between looks at the queue. A hub gives away work that it has not heard of for two minutes.
const PAUSE: Duration = Duration::from_secs(1);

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
        let mut dispatcher = Dispatcher::new(self, archive, observer)?;
        let (store, sandboxes, watching) =
            (&self.store, self.sandboxes, self.watch_until.is_some());
        thread::scope(|scope| {
            let (finished, results) = mpsc::channel();
            loop {
                let stopping =
                    self.watch_until.as_ref().is_some_and(|it| it.load(Ordering::Relaxed));
                let mut has_more_to_examine = false;
                match dispatcher.step(stopping) {
                    Ok(gradings) => {
                        for (grading, cancel) in gradings {
                            let finished = finished.clone();
                            scope.spawn(move || {
                                let result = job::run(&grading, store, sandboxes, &cancel);
                                drop(finished.send((grading, cancel, result)));
                            });
                        }
                        has_more_to_examine = !stopping && dispatcher.examine_others();
                    }
                    Err(error) if watching && dispatcher.observer.is_passing(&error) => {
                        dispatcher.observer.observe(Event::Retrying(error));
                    }
                    Err(error) => return Err(error),
                }
                if dispatcher.is_idle() && !has_more_to_examine && (stopping || !watching) {
                    return Ok(dispatcher.into_tally());
                }
                let pause = if has_more_to_examine { Duration::ZERO } else { PAUSE };
                let ended = results.recv_timeout(pause).into_iter().chain(results.try_iter());
                for (grading, cancel, result) in ended {
                    // What a displaced grading gave says nothing of its patch.
                    if !cancel.load(Ordering::Relaxed) {
                        dispatcher.ended(grading, result);
                    }
                }
            }
        })
    }
}
