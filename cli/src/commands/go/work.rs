//! One cell, from its start to its receipt.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use benchproof_archive::hub::wire::{CellName, Code, HeldClaim};
use benchproof_formats::task::TaskFolder;
use benchproof_objects::Source;
use benchproof_rules::Label;
use benchproof_rules::records::{Body, ClaimId, Release};
use benchproof_runner::{
    Agent, AgentChoice, Destination, Expected, Job, Plan, RunFolder, RunState, Runs, Tracing,
    Workers,
};
use benchproof_signer::SecretKey;
use serde_json::{Value, json};

use super::Args;
use super::agenda::Turn;
use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::known_task::KnownTask;
use crate::running::{Runner, cut_short, machine};
use crate::session::Session;

pub(super) struct Workshop<'a> {
    pub(super) context: &'a Context,
    pub(super) session: &'a Session,
    pub(super) args: &'a Args,
    pub(super) key: SecretKey,
    pub(super) runner: Runner<'a>,
    runs: Runs,
    /// Runs that share an agent share its build.
    agents: Mutex<BTreeMap<AgentChoice, Arc<Agent>>>,
}

impl<'a> Workshop<'a> {
    pub(super) fn new(context: &'a Context, session: &'a Session, args: &'a Args) -> Result<Self> {
        let (key, runs) = (context.key()?, Runs::of(&machine(context)?));
        runs.expire(None)?;
        let runner = Runner::new(context, args.controls.clone())?;
        Ok(Self { context, session, args, key, runner, runs, agents: Mutex::default() })
    }

    pub(super) fn resumable(&self, claim: ClaimId) -> Result<Option<String>> {
        let mut runs = self.runs.list()?.into_iter();
        let found = runs.find(|run| run.plan.destination.claim == Some(claim));
        Ok(found.filter(|run| run.state == RunState::Resumable).map(|run| run.id))
    }

    /// Fails, before anything is claimed, if this machine cannot run the cell.
    pub(super) fn check_can_run(&self, cell: &CellName) -> Result {
        self.agent_for(cell, self.choice(&cell.agent)?).map(drop)
    }

    fn agent_for(&self, cell: &CellName, choice: AgentChoice) -> Result<Arc<Agent>> {
        let mut agents = self.agents.lock().unwrap_or_else(PoisonError::into_inner);
        let agent = match agents.get(&choice) {
            Some(agent) => Arc::clone(agent),
            None => Arc::new(Agent::load(&machine(self.context)?, &choice)?),
        };
        if *agent.name() != cell.agent {
            let (asked, found) = (&cell.agent, agent.name());
            return Err(Failure::input(format!("the agent file for {asked} is named {found}"))
                .hint(format!("the hub would refuse its runs; set `name = \"{asked}\"` in it")));
        }
        agent.check(cell.model.as_ref(), cell.effort.as_ref())?;
        agent.check_login()?;
        Ok(Arc::clone(agents.entry(choice).or_insert(agent)))
    }

    fn choice(&self, name: &Label) -> Result<AgentChoice> {
        let usual = AgentChoice::default();
        match &self.args.script {
            Some(script) => {
                let (script, name) = (Some(std::path::absolute(script)?), Some(name.clone()));
                Ok(AgentChoice { agent: "command".to_owned(), script, name, ..usual })
            }
            // The name comes from the hub, which must not choose among this machine's files.
            None if name.ends_with(".toml") || name.contains(['/', '\\']) => {
                Err(Failure::input(format!("the hub names a file, {name}, as an agent")))
            }
            None => Ok(AgentChoice { agent: name.to_string(), ..usual }),
        }
    }

    pub(super) fn workers<'l>(&self, leases: impl Iterator<Item = &'l HeldClaim>) -> Result<usize> {
        if let Workers::Exactly(count) = self.args.workers {
            return Ok(count.get());
        }
        let tasks = leases.map(|lease| self.task(lease)).collect::<Result<Vec<_>>>()?;
        let Some(first) = tasks.first() else { return Ok(0) };
        let limits = tasks.iter().map(|known| known.task.agent().limits);
        Ok(self.args.workers.count(self.args.sandbox.open(first.usual_sandbox())?, limits)?)
    }

    /// By id, with the proof that it is in the log.
    fn task(&self, lease: &HeldClaim) -> Result<KnownTask> {
        let (entry, nodes) = self.session.hub.record(lease.task_id)?;
        let record = match &entry.record.body {
            Body::Task(task) if task.name == lease.cell.task => task,
            _ => return Err(Failure::check("the hub names another record as this cell's task")),
        };
        let files = self.session.hub.tree(record.files.into(), &nodes)?;
        let image = record.image.map(|image| nodes.node(image)).transpose()?;
        let expected = Some(Expected { statement: nodes.node(record.statement)?, image });
        let task = TaskFolder::new(&record.name, files)?;
        Ok(KnownTask { task, expected, withhold: lease.withhold, benchmark: None })
    }

    fn folder(&self, Turn { lease, run, .. }: &Turn) -> Result<(RunFolder, Arc<Agent>)> {
        if let Some(run) = run {
            let folder = self.runs.open(run)?;
            let version = folder.checkpoint()?.and_then(|it| it.agent_version().map(Into::into));
            let choice = AgentChoice { version, ..folder.plan.agent.clone() };
            return Ok((folder, Agent::load(&machine(self.context)?, &choice)?.into()));
        }
        let (cell, origin) = (&lease.cell, Some(self.session.hub.origin().to_owned()));
        let choice = AgentChoice {
            version: lease.agent_version.clone(),
            confirmed_version: lease.confirmed_agent_version.clone(),
            ..self.choice(&cell.agent)?
        };
        let agent = self.agent_for(cell, choice.clone())?;
        let plan = Plan {
            task: cell.task.clone(),
            task_folder: None,
            agent: choice,
            model: cell.model.clone(),
            effort: cell.effort.clone(),
            destination: Destination { claim: Some(lease.claim), origin, withhold: lease.withhold },
            output: None,
            tracing: Tracing::default(),
        };
        Ok((self.runs.begin(plan)?, agent))
    }

    /// `None` if another worker has started it.
    pub(super) fn carry_out(&self, turn: &Turn) -> Result<Option<Value>> {
        let (lease, ui) = (&turn.lease, &self.context.ui);
        let (known, (folder, agent)) = (self.task(lease)?, self.folder(turn)?);
        let (sandbox, plan) = (self.args.sandbox.open(known.usual_sandbox())?, &folder.plan);
        ui.say(format!(
            "{} {}",
            if turn.run.is_some() { "Resuming" } else { "Running" },
            lease.cell
        ));
        let job = Job {
            expected: known.expected.clone(),
            folder: Some(&folder),
            ..Job::planned(&known.task, &agent, plan)
        };
        self.runner.prepare(sandbox, &job)?;
        match self.session.start_run(&self.key, lease) {
            Err(error) if matches!(error.code(), Some(Code::AlreadyStarted | Code::ClaimUsed)) => {
                ui.note(format!("{} has been started by another worker", lease.cell));
                return Ok(None);
            }
            started => started?,
        }
        let ran = self.runner.run(sandbox, job, &plan.destination);
        let can_resume = folder.checkpoint().is_ok_and(|saved| saved.is_some());
        if ran.is_err() && !can_resume {
            drop(self.session.hub.say(&self.key, Release { claim: lease.claim }));
        }
        let sealed = ran?;
        let ending = sealed.submission.ending;
        if let Some(failure) = cut_short(ending).filter(|_| can_resume) {
            return Err(failure.hint("the cell is still yours: `benchproof go` resumes the run"));
        }
        let pushed = self.session.submit(&sealed)?;
        ui.say(format!(
            "{}: {ending}; {} is entry {}",
            lease.cell,
            pushed.id.short(),
            pushed.index
        ));
        let done = json!({
            "cell": lease.cell, "claim": lease.claim, "submission": pushed.id,
            "index": pushed.index, "ending": ending, "resumed": turn.run.is_some(),
        });
        cut_short(ending).map_or(Ok(Some(done)), Err)
    }
}
