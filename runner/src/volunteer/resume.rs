//! Goes on with a run from its last checkpoint.

use std::path::PathBuf;

use benchproof_formats::task::TaskFolder;
use benchproof_rules::Label;
use benchproof_sandbox::{Kind, Sandbox};

use super::error::{Error, Result};
use super::host::Host;
use super::login::Login;
use super::notice::Notice;
use super::runner::Runner;
use super::session::Session;
use super::written::{WrittenBundle, set_aside_unsent, writable};
use crate::{Agent, AgentChoice, Budget, Job, RunFolder, RunState, Runs};

/// What is `None` is taken from the run. An agent, version, model or effort that differs from the
/// run's stops it from resuming.
#[derive(Default)]
pub struct ResumeRequest {
    /// The start of the run's id. Without it, exactly one run must be resumable.
    pub run: Option<String>,
    pub task: Option<PathBuf>,
    pub agent: Option<String>,
    pub agent_version: Option<String>,
    pub model: Option<Label>,
    pub effort: Option<Label>,
    pub output: Option<PathBuf>,
}

/// A run that is ready to go on. No other process can work on it meanwhile.
pub struct Resumption<'a> {
    folder: RunFolder,
    task: TaskFolder,
    agent: Agent,
    model: Option<Label>,
    effort: Option<Label>,
    output: PathBuf,
    sandbox: &'a dyn Sandbox,
}

impl<'a> Resumption<'a> {
    pub fn open(host: &'a dyn Host, request: ResumeRequest) -> Result<Self> {
        let runs = Runs::of(host.machine());
        let folder = runs.open(&request.run.map_or_else(|| only_resumable(&runs), Ok)?)?;
        let (id, plan) = (&folder.id, folder.plan.clone());
        let Some(checkpoint) = folder.checkpoint()? else {
            return Err(Error::NoCheckpoint { run: id.clone() });
        };
        // The checkpoint's copy has the exact files. If the folder's statement differs, the folder
        // is used, so that the run refuses to resume and says why.
        let mut task = folder.task(&checkpoint)?;
        if let Some(path) = request.task.or(plan.task_folder.filter(|it| it.exists())) {
            let now = TaskFolder::read(&path)?;
            task = if now.statement() == task.statement() { task } else { now };
        }
        let choice = AgentChoice {
            agent: request.agent.unwrap_or(plan.agent.agent),
            version: request.agent_version.or(checkpoint.agent_version().map(str::to_owned)),
            ..plan.agent
        };
        let agent = Agent::load(host.machine(), &choice)?;
        let output = request.output.or(plan.output);
        let output = writable(&output.unwrap_or_else(|| format!("{id}.bundle").into()))?;
        let usual = if checkpoint.is_on_host() { Kind::Builtin } else { Kind::Docker };
        let (model, effort) = (request.model.or(plan.model), request.effort.or(plan.effort));
        Ok(Self { folder, task, agent, model, effort, output, sandbox: host.sandbox(usual)? })
    }

    /// A run that was claimed on the user's hub is submitted to it too.
    pub fn run(self, runner: &Runner) -> Result<WrittenBundle> {
        self.run_within(runner, Budget::default())
    }

    pub(super) fn run_within(self, runner: &Runner, budget: Budget) -> Result<WrittenBundle> {
        let plan = &self.folder.plan;
        let job = Job {
            model: self.model.clone(),
            effort: self.effort.clone(),
            folder: Some(&self.folder),
            budget,
            ..Job::planned(&self.task, &self.agent, plan)
        };
        runner.prepare(self.sandbox, &job)?;
        let session = self.restart_claim(runner)?;
        let sealed = runner.run(self.sandbox, job, &plan.destination)?;
        if let Some(session) = session.filter(|_| !sealed.submission.ending.is_invalid()) {
            runner.host.notify(Notice::ResumedRunSubmitted(&session.submit(&sealed)?));
        }
        set_aside_unsent(runner.host, &self.output)?;
        WrittenBundle::write(sealed, &self.output, Some(self.folder.id.clone()))
    }

    /// Tells the hub that the run goes on. `None` unless it was claimed on the user's hub.
    fn restart_claim(&self, Runner { host, key, .. }: &Runner) -> Result<Option<Session>> {
        let destination = &self.folder.plan.destination;
        let Some(claim) = destination.claim else { return Ok(None) };
        let Some(login) = Login::read(&host.machine().home)? else { return Ok(None) };
        let session = Session::new(host.machine(), login, Some(key.clone()))?;
        if !session.is_hub_of(destination) {
            return Ok(None);
        }
        match session.held_claims(key)?.iter().find(|held| held.claim == claim) {
            Some(held) => session.start_run(key, held)?,
            None => host.notify(Notice::ClaimEnded),
        }
        Ok(Some(session))
    }
}

fn only_resumable(runs: &Runs) -> Result<String> {
    let mut all = runs.list()?;
    all.retain(|run| run.state == RunState::Resumable);
    match &all[..] {
        [only] => Ok(only.id.clone()),
        _ => Err(Error::NotOneResumable { runs: all.len() }),
    }
}
