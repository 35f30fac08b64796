//! Claims cells on a hub, runs them, and submits the runs.

mod cell;
mod request;
mod schedule;

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use self::cell::CellRunner;
pub use self::cell::SubmittedRun;
pub use self::request::GoRequest;
use self::schedule::Schedule;
use super::error::{Error, Result};
use super::runner::Runner;
use super::session::Session;

const TICK: Duration = Duration::from_millis(50);

pub struct GoReport {
    pub submitted: Vec<SubmittedRun>,
    pub failures: Vec<Error>,
    /// The bounds on probation refused its last claim.
    pub is_hand_full: bool,
}

/// Resumes what was cut short, then claims cells and runs them. It claims no more once a run fails
/// or is cut short, and gives back the claims that it has not started.
pub fn go(runner: &Runner, session: &Session, request: &GoRequest) -> Result<GoReport> {
    let cells = CellRunner::new(runner, session, request)?;
    let mut schedule = Schedule::new(&cells)?;
    let workers = schedule.claim_first().and_then(|()| schedule.workers());
    let workers = workers.inspect_err(|_| schedule.give_back())?;

    let shared = Mutex::new(schedule);
    let schedule = || crate::machine::locked(&shared);
    let work = || {
        let mut submitted = Vec::new();
        // Not `while let`, which would keep the schedule locked during the run.
        loop {
            let Some(planned) = schedule().next() else { break submitted };
            let outcome = cells.run(&planned);
            submitted.extend(schedule().finish(planned, outcome));
        }
    };
    let submitted = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
        while !workers.iter().all(|worker| worker.is_finished()) {
            schedule().give_back_before_lapse();
            std::thread::sleep(TICK);
        }
        workers.into_iter().flat_map(|worker| worker.join().unwrap_or_default()).collect()
    });
    let schedule = shared.into_inner().unwrap_or_else(PoisonError::into_inner);
    schedule.give_back();
    Ok(GoReport { submitted, failures: schedule.failures, is_hand_full: schedule.is_hand_full })
}
