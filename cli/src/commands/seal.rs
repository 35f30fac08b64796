use std::path::PathBuf;

use benchproof_formats::task::TaskFolder;
use benchproof_rules::Label;
use benchproof_runner::volunteer::{Notice, WrittenBundle, writable};
use benchproof_runner::{Destination, Stated, seal_patch, seal_trial};

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::running::report;

/// Make a signed bundle from a Pier or Harbor trial, or from a patch
///
/// It needs no store. Secrets are taken out, and so is any reward that the trial states. The trial
/// itself is not changed.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A trial's folder, which holds result.json
    #[arg(required_unless_present = "patch", conflicts_with = "patch")]
    trial: Option<PathBuf>,
    /// A diff against the task's starting point, in place of a trial
    #[arg(long, value_name = "FILE", requires = "agent")]
    patch: Option<PathBuf>,
    /// The task's folder
    #[arg(long, value_name = "DIR")]
    task: PathBuf,
    /// The agent's name [default: the trial's]
    #[arg(long, value_name = "A")]
    agent: Option<Label>,
    /// The agent's version [default: the trial's]
    #[arg(long, value_name = "VERSION")]
    agent_version: Option<Label>,
    /// The model [default: the trial's]
    #[arg(long, value_name = "M")]
    model: Option<Label>,
    /// The reasoning level [default: the trial's]
    #[arg(long, value_name = "E")]
    effort: Option<Label>,
    /// Only commit to the evidence in public, as hidden tests require and public ones forbid
    #[arg(long)]
    withhold: bool,
    /// The bundle
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let Args { agent, agent_version, model, effort, withhold, .. } = args;
    let (task, stated) =
        (TaskFolder::read(&args.task)?, Stated { agent, agent_version, model, effort });
    let evidence = match (&args.trial, &args.patch) {
        (Some(trial), _) => seal_trial(&task, trial, stated)?,
        (_, Some(patch)) => seal_patch(&task, patch, stated)?,
        _ => return Err(Failure::input("name a trial's folder, or pass --patch")),
    };
    context.notify(Notice::Warnings(&evidence.task, &evidence.warnings));
    let destination = Destination { withhold, ..Destination::default() };
    let sealed = evidence.sign(&context.key_or_new()?, &destination)?;
    report(context, &WrittenBundle::write(sealed, &writable(&args.output)?, None)?)
}
