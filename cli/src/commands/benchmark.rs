use std::path::PathBuf;

use benchproof_grader::intake::BenchmarkPlan;

use super::task::with_progress;
use crate::context::Context;
use crate::failure::Result;
use crate::sandbox_choice::SandboxChoice;
use crate::ui::count;

/// Describe a benchmark: its tasks, the agents in play, and what running them earns
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Sign what a benchmark's file says, where the log says otherwise
    ///
    /// Its tasks are added as by `task add`. Tasks that it no longer lists stay until `task retire`.
    Apply {
        /// A TOML file, as in examples/deep-swe.toml
        file: PathBuf,
        /// Skip the tasks' self-check. Each task's record says so
        #[arg(long)]
        skip_self_check: bool,
        #[command(flatten)]
        sandbox: SandboxChoice,
    },
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let Command::Apply { file, skip_self_check, sandbox } = args.command;
    let plan = BenchmarkPlan::read(&file)?;
    let (mut archive, key) = (context.archive()?, context.key()?);
    let (applied, ending) = with_progress(context, |tell| {
        plan.apply(&mut archive, &key, &sandbox, skip_self_check, tell)
    })?;
    let cells = count(applied.cells, "cell");
    context.ui.result(&applied, || format!("{} has {cells}", applied.benchmark))?;
    ending
}
