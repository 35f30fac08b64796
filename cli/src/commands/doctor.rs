use std::path::PathBuf;

use benchproof_formats::task::TaskFolder;
use benchproof_runner::{Agent, AgentChoice, Diagnosis, diagnose};
use benchproof_sandbox::Kind;
use serde::Serialize;

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::sandbox_choice::SandboxChoice;
use crate::ui::count;

/// Check the sandbox, agent, login, proxy and disk, and say how to fix each
///
/// It fetches the agent if need be, and connects to its hosts, but calls no model.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agent to check [default: each one that has a login here]
    #[arg(long, value_name = "A")]
    agent: Option<String>,
    /// An exact version of it
    #[arg(long, value_name = "X.Y.Z", requires = "agent")]
    agent_version: Option<String>,
    /// Check the sandbox with this task's image and limits [default: Docker alone]
    #[arg(long, value_name = "DIR")]
    task: Option<PathBuf>,
    #[command(flatten)]
    sandbox: SandboxChoice,
}

#[derive(Serialize)]
struct Report<'a> {
    ok: bool,
    checks: &'a [Diagnosis],
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let machine = context.machine()?;
    let task = args.task.as_deref().map(TaskFolder::read).transpose()?;
    let choice = args.agent.map(|agent| AgentChoice {
        agent,
        version: args.agent_version,
        ..Default::default()
    });
    let agent = choice.map(|choice| Agent::load(&machine, &choice)).transpose()?;
    let needs_no_image = task.as_ref().is_some_and(TaskFolder::runs_on_host);
    let sandbox = args.sandbox.open(if needs_no_image { Kind::Builtin } else { Kind::Docker });

    let checks = diagnose(&machine, sandbox, task.as_ref(), agent);
    let failed = checks.iter().filter(|check| !check.ok).count();
    let text = || checks.iter().map(line).collect::<String>();
    context.ui.result(&Report { ok: failed == 0, checks: &checks }, text)?;
    match failed {
        0 => Ok(()),
        _ => Err(Failure::check(format!("{} failed", count(failed, "check")))),
    }
}

fn line(Diagnosis { check, detail, fix, .. }: &Diagnosis) -> String {
    match fix {
        None => format!("ok      {check:8} {detail}\n"),
        Some(fix) => format!("FAILED  {check:8} {detail}\n{:17}fix: {fix}\n", ""),
    }
}
