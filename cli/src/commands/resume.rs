use std::path::PathBuf;

use benchproof_formats::task::TaskFolder;
use benchproof_rules::Label;
use benchproof_runner::{Agent, AgentChoice, Destination, Job, RunState, Runs};
use benchproof_sandbox::Kind;

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::running::{Controls, Runner, machine, writable, write_bundle};
use crate::sandbox_choice::SandboxChoice;
use crate::session::Session;
use crate::ui::count;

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
    let machine = machine(context)?;
    let runs = Runs::of(&machine);
    let folder = runs.open(&args.run.map_or_else(|| only_resumable(&runs), Ok)?)?;
    let (id, plan) = (&folder.id, &folder.plan);
    let Some(checkpoint) = folder.checkpoint()? else {
        return Err(Failure::input(format!("the run {id} has no checkpoint")));
    };
    // The checkpoint's copy has the exact files. A folder that differs from it is found out later.
    let mut task = checkpoint.task(&folder)?;
    if let Some(path) = args.task.or_else(|| plan.task_folder.clone().filter(|it| it.exists())) {
        let now = TaskFolder::read(&path)?;
        task = if now.statement() == task.statement() { task } else { now };
    }
    let choice = AgentChoice {
        agent: args.agent.unwrap_or_else(|| plan.agent.agent.clone()),
        version: args.agent_version.or(checkpoint.agent_version().map(str::to_owned)),
        ..plan.agent.clone()
    };
    let agent = Agent::load(&machine, &choice)?;
    let output = args.output.or_else(|| plan.output.clone());
    let output = writable(&output.unwrap_or_else(|| format!("{id}.bundle").into()))?;
    let sandbox =
        args.sandbox.open(if checkpoint.is_on_host() { Kind::Builtin } else { Kind::Docker })?;
    let job = Job {
        model: args.model.or_else(|| plan.model.clone()),
        effort: args.effort.or_else(|| plan.effort.clone()),
        folder: Some(&folder),
        ..Job::planned(&task, &agent, plan)
    };
    let runner = Runner::new(context, args.controls)?;
    runner.prepare(sandbox, &job)?;
    let session = claimed(context, &plan.destination)?;
    let sealed = runner.run(sandbox, job, &plan.destination)?;
    if let Some(session) = session.filter(|_| !sealed.submission.ending.is_invalid()) {
        context.ui.note(format!("Submitted as entry {}", session.submit(&sealed)?.index));
    }
    write_bundle(&sealed, &output, Some(id))?.report(context)
}

/// The hub that the run was claimed on, which is told that it goes on.
fn claimed(context: &Context, destination: &Destination) -> Result<Option<Session>> {
    let is_its_hub = |it: &Session| destination.origin.as_deref() == Some(it.hub.origin());
    let Some(claim) = destination.claim else { return Ok(None) };
    let Some(session) = Session::if_logged_in(context)?.filter(is_its_hub) else { return Ok(None) };
    let key = context.key()?;
    match session.hub.volunteer(key.public())?.leases.iter().find(|lease| lease.claim == claim) {
        Some(lease) => session.start_run(&key, lease)?,
        None => context.ui.warn("its lease has ended, so it will count only after a review"),
    }
    Ok(Some(session))
}

fn only_resumable(runs: &Runs) -> Result<String> {
    let mut all = runs.list()?;
    all.retain(|run| run.state == RunState::Resumable);
    match &all[..] {
        [only] => Ok(only.id.clone()),
        _ => Err(Failure::input(format!("{} can be resumed", count(all.len(), "run")))
            .hint("`benchproof checkpoints` lists them; name one")),
    }
}
