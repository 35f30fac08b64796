use std::num::NonZeroUsize;
use std::path::PathBuf;

use benchproof_runner::Workers;
use benchproof_runner::volunteer::{GoReport, GoRequest, go};

use super::cells::Filter;
use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::running::{Controls, Terminal};
use crate::sandbox_choice::SandboxChoice;
use crate::ui::count;

/// Send what is unsent, resume what was cut short, then claim cells and run them
///
/// With no --auto or --pick, it only finishes the cells that you hold. It claims no more once a
/// run fails or is cut short. Ctrl-C stops the agents and keeps their work for the next `go`.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Top up to this many held cells, taking those with the fewest samples. On probation, those past your limit are claimed as runs end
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
    let Args { auto, refill, picks, workers, script, .. } = args;
    let request = GoRequest { filter: args.filter.into(), picks, auto, refill, workers, script };
    let (session, terminal) = (context.start_session()?, Terminal::new(context, args.sandbox)?);
    // The hub knows the volunteer by its key, so a missing one is not made anew.
    context.key()?;
    let GoReport { submitted, failures, is_hand_full } =
        go(&terminal.runner(args.controls)?, &session, &request)?;
    context.ui.result(&submitted, || match (submitted.len(), auto) {
        (0, _) if !failures.is_empty() => String::new(),
        (0, _) if is_hand_full => "Nothing was run; try again later".to_owned(),
        (0, Some(_)) => "No open cell matches".to_owned(),
        (0, None) => "Nothing to do. Claim cells with --auto N --agent A, or --pick".to_owned(),
        (runs, _) => format!("Submitted {}; `benchproof status` shows grades", count(runs, "run")),
    })?;
    context.ui.end_with(failures.into_iter().map(Failure::from).collect())
}
