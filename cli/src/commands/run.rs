use std::path::PathBuf;

use benchproof_rules::Label;
use benchproof_runner::volunteer::{self, Batch, BatchRequest, WrittenBundle};
use benchproof_runner::{Tracing, Workers};
use serde::Serialize;

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::running::{AgentFlags, Controls, Terminal, cut_short, describe, report};
use crate::sandbox_choice::SandboxChoice;

/// Run an agent on a task, and write a signed bundle
///
/// It needs no store, never runs the tests, and states no reward. If your store knows the task,
/// drift stops the run before the agent starts. Ctrl-C stops the agent and keeps its work.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A task's folder; or several, or a dataset's
    #[arg(required = true, value_name = "DIR")]
    tasks: Vec<PathBuf>,
    #[command(flatten)]
    agent: AgentFlags,
    /// The model, by its provider's name for it
    #[arg(long, value_name = "M")]
    model: Option<Label>,
    /// The reasoning level
    #[arg(long, value_name = "E")]
    effort: Option<Label>,
    /// The bundle; for several tasks, a folder for TASK.bundle
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Only commit to the evidence in public, as hidden tests require and public ones forbid
    #[arg(long)]
    withhold: bool,
    /// Do not trace the agent in a task with a pixel gate; its grade will carry a warning
    #[arg(long)]
    no_trace: bool,
    /// Test the pixel gate: tell the agent its checks, and invite it to cheat. Never a sample
    #[arg(long, conflicts_with = "no_trace")]
    redteam: bool,
    /// How many tasks run at once; `auto` is as many as fit the sandbox's CPUs and memory
    #[arg(long, value_name = "N|auto", default_value = "1")]
    workers: Workers,
    #[command(flatten)]
    sandbox: SandboxChoice,
    #[command(flatten)]
    controls: Controls,
}

#[derive(Serialize)]
#[serde(untagged)]
enum TaskReport {
    Written(Box<WrittenBundle>),
    Failed { task: Label, error: String },
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let agent = args.agent.into();
    let tracing = match (args.redteam, args.no_trace) {
        (true, _) => Tracing::Redteam,
        (_, true) => Tracing::Off,
        _ => Tracing::IfGated,
    };
    let Args { tasks, model, effort, withhold, output, workers, .. } = args;
    let volunteer = context.key().ok().map(|key| key.public());
    let request =
        BatchRequest { tasks, agent, model, effort, tracing, withhold, output, workers, volunteer };
    let terminal = Terminal::new(context, args.sandbox)?;
    let batch = Batch::plan(&terminal, request)?;
    let mut results = batch.run(&terminal.runner(args.controls)?)?;
    match results.pop_if(|_| batch.is_single()) {
        Some((_, only)) => report(context, &only?),
        None => report_all(context, results),
    }
}

fn report_all(context: &Context, all: Vec<(Label, volunteer::Result<WrittenBundle>)>) -> Result {
    let (mut json, mut text, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    for (task, result) in all {
        match result.map_err(Failure::from) {
            Ok(written) => {
                text.push(describe(&written));
                failures.extend(cut_short(&written).map(|failure| failure.about(task)));
                json.push(TaskReport::Written(written.into()));
            }
            Err(failure) => {
                json.push(TaskReport::Failed {
                    task: task.clone(),
                    error: failure.message.clone(),
                });
                failures.push(failure.about(task));
            }
        }
    }
    context.ui.result(&json, || text.join("\n"))?;
    failures.iter().for_each(|failure| context.ui.report(failure));
    let summary = format!("{} of {} runs did not finish", failures.len(), json.len());
    failures.first().map_or(Ok(()), |first| Err(Failure::new(first.exit, summary)))
}
