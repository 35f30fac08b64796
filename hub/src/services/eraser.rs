//! Erasing the blobs that the log has removed. That waits for whoever is reading the packs, so it
//! has a thread of its own, and holds nothing that a request needs.

use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use benchproof_archive::ArchiveError;

use crate::error::Error;
use crate::state::SharedArchive;

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(30);
/// How long a hub that is stopping waits. The next one finishes the work.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Eraser {
    /// How many removals have been carried out.
    erased: usize,
    at_work: Option<JoinHandle<Result<usize, ArchiveError>>>,
    failed: Option<Instant>,
}

impl Eraser {
    /// Starts on any new removals, and reports on earlier ones. It never waits.
    pub(crate) fn tick(&mut self, shared: &SharedArchive) -> Result<(), Error> {
        if let Some(done) = self.at_work.take_if(|thread| thread.is_finished()) {
            let outcome = done.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            self.erased = outcome.inspect_err(|_| self.failed = Some(Instant::now()))?;
        }
        let is_resting = self.failed.is_some_and(|since| since.elapsed() < PAUSE_AFTER_FAILURE);
        let removed = shared.read().ledger().removed().len();
        if removed != self.erased && self.at_work.is_none() && !is_resting {
            let archive = shared.read().detached()?;
            let erase = move || archive.erase_removed().map(|()| removed);
            self.at_work = Some(thread::Builder::new().spawn(erase).map_err(Error::Runtime)?);
        }
        Ok(())
    }

    pub(crate) fn finish(mut self, shared: &SharedArchive) -> Result<(), Error> {
        let began = Instant::now();
        while self.at_work.is_some() && began.elapsed() < GRACE {
            thread::sleep(Duration::from_millis(10));
            self.tick(shared)?;
        }
        Ok(())
    }
}
