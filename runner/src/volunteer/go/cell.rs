//! One cell, from its start to its receipt.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use benchproof_archive::hub::wire::{CellName, Code, HeldClaim, UploadLimit};
use benchproof_rules::Label;
use benchproof_rules::records::{ClaimId, Ending, SubmissionId};
use benchproof_sandbox::Sandbox;
use serde::Serialize;

use super::request::GoRequest;
use crate::volunteer::error::{Error, Result};
use crate::volunteer::known_task::KnownTask;
use crate::volunteer::notice::Notice;
use crate::volunteer::runner::Runner;
use crate::volunteer::session::Session;
use crate::{Agent, AgentChoice, Destination, Job, Plan, RunFolder, RunState, Runs, Tracing};

/// A claim is held while fetching for one part in this many of its time, which a waiting one has left.
const PART_SPENT_FETCHING: u32 = 20;
const LEAST_PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct PlannedRun {
    pub(super) held: HeldClaim,
    /// The run on this machine to resume.
    pub(super) resumes: Option<String>,
    /// Its claim has been given back, and must be made again.
    pub(super) is_released: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct SubmittedRun {
    pub cell: CellName,
    pub claim: ClaimId,
    pub submission: SubmissionId,
    pub index: u64,
    pub ending: Ending,
    pub resumed: bool,
}

/// Runs claimed cells, any number at once.
pub(super) struct CellRunner<'a> {
    pub(super) runner: &'a Runner<'a>,
    pub(super) session: &'a Session,
    pub(super) request: &'a GoRequest,
    runs: Runs,
    is_on_probation: bool,
    /// Runs that share an agent share its build.
    agents: Mutex<BTreeMap<AgentChoice, Arc<Agent>>>,
}

impl<'a> CellRunner<'a> {
    pub(super) fn new(
        runner: &'a Runner<'a>,
        session: &'a Session,
        request: &'a GoRequest,
    ) -> Result<Self> {
        let runs = Runs::of(runner.host.machine());
        runs.expire(None)?;
        let is_on_probation = session.hub.volunteer(runner.key.public())?.probation;
        Ok(Self { runner, session, request, runs, is_on_probation, agents: Mutex::default() })
    }

    /// The id of the claim's run, if this machine has a checkpoint of it.
    pub(super) fn resumable(&self, claim: ClaimId) -> Result<Option<String>> {
        let mut runs = self.runs.list()?.into_iter();
        let found = runs.find(|run| run.plan.destination.claim == Some(claim));
        Ok(found.filter(|run| run.state == RunState::Resumable).map(|run| run.id))
    }

    /// Fails, before anything is claimed, if this machine cannot run the cell.
    pub(super) fn check_can_run(&self, cell: &CellName) -> Result<()> {
        self.agent_for(cell, self.choice(&cell.agent)?).map(drop)
    }

    /// `None` if another worker has started it, or another volunteer has taken it.
    pub(super) fn run(&self, planned: &PlannedRun) -> Result<Option<SubmittedRun>> {
        let (Self { runner, session, .. }, Runner { host, key, .. }) = (self, self.runner);
        let (cell, resumed) = (&planned.held.cell, planned.resumes.is_some());
        let known = KnownTask::of_claim(&session.hub, &planned.held)?;
        let sandbox = host.sandbox(known.usual_sandbox())?;
        let (held, folder, agent) = match &planned.resumes {
            Some(run) => {
                self.reopen(run).map(|(folder, agent)| (planned.held.clone(), folder, agent))?
            }
            None => {
                let Some(held) = self.fetch_for(&planned.held, &known, sandbox)? else {
                    return Ok(None);
                };
                let (plan, agent) = self.plan(&held)?;
                (held, self.runs.begin(plan)?, agent)
            }
        };
        if held.artifacts_mb.is_some() || self.is_on_probation && known.task.shares_container() {
            let limit = UploadLimit::of_hub(self.is_on_probation, held.artifacts_mb);
            host.notify(Notice::Cap(&cell.task, limit.layers >> 20));
        }
        host.notify(if resumed { Notice::Resuming(cell) } else { Notice::Running(cell) });
        let job = Job {
            expected: known.expected.clone(),
            folder: Some(&folder),
            ..Job::planned(&known.task, &agent, &folder.plan)
        };
        if resumed {
            runner.prepare(sandbox, &job)?;
        }
        match session.start_run(key, &held) {
            Err(error) if matches!(error.code(), Some(Code::AlreadyStarted | Code::ClaimUsed)) => {
                host.notify(Notice::StartedByAnother(cell));
                return Ok(None);
            }
            started => started?,
        }
        let ran = runner.run(sandbox, job, &folder.plan.destination);
        let can_resume = folder.can_resume();
        if ran.is_err() && !can_resume {
            self.release(held.claim);
        }
        let sealed = ran?;
        let ending = sealed.submission.ending;
        if ending.is_invalid() && can_resume {
            return Err(Error::CutShort { ending, is_held: true });
        }
        let pushed = session.submit(&sealed)?;
        host.notify(Notice::CellSubmitted(cell, ending, &pushed));
        if ending.is_invalid() {
            return Err(Error::CutShort { ending, is_held: false });
        }
        let (cell, claim, index) = (cell.clone(), held.claim, pushed.index);
        // It may have been resealed.
        let submission = SubmissionId::new(pushed.id);
        Ok(Some(SubmittedRun { cell, claim, submission, index, ending, resumed }))
    }

    /// Fetches the image and the agent. If that is slow, the claim is given back meanwhile, so that it
    /// neither lapses nor holds the cell. `None` if the cell has then been taken.
    fn fetch_for(
        &self,
        held: &HeldClaim,
        known: &KnownTask,
        sandbox: &dyn Sandbox,
    ) -> Result<Option<HeldClaim>> {
        let (plan, agent) = self.plan(held)?;
        let job =
            Job { expected: known.expected.clone(), ..Job::planned(&known.task, &agent, &plan) };
        let patience =
            Duration::from_secs(held.expires.saturating_sub(held.claimed)) / PART_SPENT_FETCHING;
        let (fetching, fetched) = mpsc::channel::<()>();
        let is_released = std::thread::scope(|scope| {
            let waiting = scope.spawn(move || {
                let is_slow = fetched.recv_timeout(patience.max(LEAST_PATIENCE))
                    == Err(mpsc::RecvTimeoutError::Timeout);
                is_slow && self.session.release(&self.runner.key, held.claim).is_ok()
            });
            let prepared = self.runner.prepare(sandbox, &job);
            drop(fetching);
            prepared.map(|()| waiting.join().unwrap_or(false))
        })?;
        if !is_released {
            return Ok(Some(held.clone()));
        }
        match self.session.claim(&self.runner.key, &held.cell) {
            Ok(again) if again.task_id == held.task_id => return Ok(Some(again)),
            Ok(of_another_version) => self.release(of_another_version.claim),
            Err(error) if error.code() == Some(Code::CellUnavailable) => {}
            Err(error) => return Err(error.into()),
        }
        self.runner.host.notify(Notice::Taken(&held.cell));
        Ok(None)
    }

    /// If this fails, the claim lapses by itself.
    pub(super) fn release(&self, claim: ClaimId) {
        drop(self.session.release(&self.runner.key, claim));
    }

    fn reopen(&self, run: &str) -> Result<(RunFolder, Arc<Agent>)> {
        let folder = self.runs.open(run)?;
        let version = folder.checkpoint()?.and_then(|it| it.agent_version().map(Into::into));
        let choice = AgentChoice { version, ..folder.plan.agent.clone() };
        Ok((folder, Agent::load(self.runner.host.machine(), &choice)?.into()))
    }

    fn plan(&self, held: &HeldClaim) -> Result<(Plan, Arc<Agent>)> {
        let (cell, origin) = (&held.cell, Some(self.session.hub.origin().to_owned()));
        let choice = AgentChoice {
            version: held.agent_version.clone(),
            confirmed_version: held.confirmed_agent_version.clone(),
            ..self.choice(&cell.agent)?
        };
        let agent = self.agent_for(cell, choice.clone())?;
        let plan = Plan {
            task: cell.task.clone(),
            task_folder: None,
            agent: choice,
            model: cell.model.clone(),
            effort: cell.effort.clone(),
            destination: Destination {
                claim: Some(held.claim),
                origin,
                withhold: held.withhold,
                on_probation: self.is_on_probation,
            },
            output: None,
            tracing: Tracing::default(),
        };
        Ok((plan, agent))
    }

    fn agent_for(&self, cell: &CellName, choice: AgentChoice) -> Result<Arc<Agent>> {
        let mut agents = crate::machine::locked(&self.agents);
        let agent = match agents.get(&choice) {
            Some(agent) => Arc::clone(agent),
            None => Arc::new(Agent::load(self.runner.host.machine(), &choice)?),
        };
        if *agent.name() != cell.agent {
            let (asked, found) = (cell.agent.clone(), agent.name().clone());
            return Err(Error::AgentMisnamed { asked, found });
        }
        agent.check(cell.model.as_ref(), cell.effort.as_ref())?;
        agent.check_login(cell.model.as_ref())?;
        Ok(Arc::clone(agents.entry(choice).or_insert(agent)))
    }

    fn choice(&self, name: &Label) -> Result<AgentChoice> {
        let usual = AgentChoice::default();
        match &self.request.script {
            Some(script) => {
                let (script, name) = (Some(std::path::absolute(script)?), Some(name.clone()));
                Ok(AgentChoice { agent: "command".to_owned(), script, name, ..usual })
            }
            // The name comes from the hub, which must not choose among this machine's files.
            None if name.ends_with(".toml") || name.contains(['/', '\\']) => {
                Err(Error::AgentIsFile { name: name.clone() })
            }
            None => Ok(AgentChoice { agent: name.to_string(), ..usual }),
        }
    }
}
