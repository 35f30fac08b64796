mod agenda;
mod work;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use benchproof_runner::Workers;
use serde_json::Value;

use self::agenda::Agenda;
use self::work::Workshop;
use super::cells::Filter;
use crate::context::Context;
use crate::failure::Result;
use crate::running::Controls;
use crate::sandbox_choice::SandboxChoice;
use crate::session::Session;
use crate::ui::count;

const TICK: Duration = Duration::from_millis(50);

/// Volunteer: send what is unsent, resume what was cut short, then claim cells and run them
///
/// With no --auto or --pick, it only finishes the cells that you hold. It claims no more once a
/// run fails or is cut short. Ctrl-C stops the agents and keeps their work for the next `go`.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Top up to this many held cells, taking those with the fewest samples
    #[arg(long, value_name = "N", requires = "agent")]
    auto: Option<NonZeroUsize>,
    /// Keep topping up as runs end, and stop at this many runs in all
    #[arg(long, value_name = "CAP", requires = "auto")]
    refill: Option<NonZeroUsize>,
    /// Claim this cell, named as `cells` prints it
    #[arg(long = "pick", value_name = "TASK:AGENT[:MODEL[:EFFORT]]")]
    picks: Vec<String>,
    /// How many run at once; `auto` is as many as fit the sandbox's CPUs and memory
    #[arg(long, value_name = "N|auto", default_value = "1")]
    workers: Workers,
    /// The agent that --agent names is this script
    #[arg(long, value_name = "FILE", requires = "agent")]
    script: Option<PathBuf>,
    #[command(flatten)]
    sandbox: SandboxChoice,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    controls: Controls,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let session = Session::start(context)?;
    let workshop = Workshop::new(context, &session, &args)?;
    let agenda = Mutex::new(Agenda::new(&workshop)?);
    let agenda = || agenda.lock().unwrap_or_else(PoisonError::into_inner);
    let planned = agenda().begin();
    let workers =
        planned.and_then(|()| agenda().workers()).inspect_err(|_| agenda().give_back())?;

    let work = || {
        let mut done: Vec<Value> = Vec::new();
        // Not `while let`, which would keep the agenda locked during the run.
        loop {
            let Some(turn) = agenda().next() else { break done };
            let outcome = workshop.carry_out(&turn);
            done.extend(agenda().finish(turn, outcome));
        }
    };
    let done: Vec<Value> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
        while !workers.iter().all(|worker| worker.is_finished()) {
            agenda().give_back_before_lapse();
            std::thread::sleep(TICK);
        }
        workers.into_iter().flat_map(|worker| worker.join().unwrap_or_default()).collect()
    });
    agenda().give_back();

    let failures = std::mem::take(&mut agenda().failures);
    context.ui.result(&done, || match (done.len(), args.auto) {
        (0, _) if !failures.is_empty() => String::new(),
        (0, Some(_)) => "No open cell matches".to_owned(),
        (0, None) => "Nothing to do. Claim cells with --auto N --agent A, or --pick".to_owned(),
        (runs, _) => format!("Submitted {}; `benchproof status` shows grades", count(runs, "run")),
    })?;
    context.ui.end_with(failures)
}
