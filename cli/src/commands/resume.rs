use std::path::PathBuf;

use benchproof_rules::Label;
use benchproof_runner::volunteer::{ResumeRequest, Resumption};

use crate::context::Context;
use crate::failure::Result;
use crate::running::{Controls, Terminal, report};
use crate::sandbox_choice::SandboxChoice;

/// Go on with a run from its last checkpoint
///
/// The files and the agent's conversation are restored, and the agent gets the time that it had
/// left. If the task, image, model, effort, provider or exact agent version is not what it was,
/// the run is not resumed, and its checkpoint is kept.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The run, as `checkpoints` lists it [default: the only one]
    run: Option<String>,
    /// The task's folder, if it has moved
    #[arg(long, value_name = "DIR")]
    task: Option<PathBuf>,
    /// Resume only if this is the run's agent, or its agent file
    #[arg(long, value_name = "A")]
    agent: Option<String>,
    /// Resume only if this is the run's agent version
    #[arg(long, value_name = "X.Y.Z")]
    agent_version: Option<String>,
    /// Resume only if this is the run's model
    #[arg(long, value_name = "M")]
    model: Option<Label>,
    /// Resume only if this is the run's reasoning level
    #[arg(long, value_name = "E")]
    effort: Option<Label>,
    /// The bundle [default: where the run was to write it]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    sandbox: SandboxChoice,
    #[command(flatten)]
    controls: Controls,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let Args { run, task, agent, agent_version, model, effort, output, sandbox, controls } = args;
    let request = ResumeRequest { run, task, agent, agent_version, model, effort, output };
    let terminal = Terminal::new(context, sandbox)?;
    report(context, &Resumption::open(&terminal, request)?.run(&terminal.runner(controls)?)?)
}
