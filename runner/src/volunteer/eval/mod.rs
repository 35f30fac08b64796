//! Runs every model and effort on every task, until a log has k runs of each.
//!
//! What is done is read from the log, and what is begun from this machine's runs. So an evaluation
//! keeps no list of its own, and can be stopped at any moment.

mod meter;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{PathBuf, absolute};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use benchproof_archive::Archive;
use benchproof_formats::task::{TaskFolder, find_tasks};
use benchproof_objects::Source;
use benchproof_rules::records::{Contestant, Ending};
use benchproof_rules::{Label, Ledger, LoggedSubmission, Standing};
use benchproof_store::{Hold, durable};

use self::meter::Meter;
pub use self::meter::{Spent, Totals};
use super::batch::with_absolute_paths;
use super::error::{Error, Result};
use super::host::Host;
use super::known_task::KnownTask;
use super::resume::{ResumeRequest, Resumption};
use super::runner::Runner;
use super::spending::PriceList;
use super::written::WrittenBundle;
use crate::machine::{locked, try_lock};
use crate::{
    Agent, AgentChoice, Budget, Destination, Plan, RunState, RunSummary, Runs, Tracing, Workers,
    in_parallel,
};

/// Before each further try of a run that its provider failed.
const PAUSES: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(20)];
const TICK: Duration = Duration::from_millis(100);

/// An agent with the models and efforts to compare, all checked.
pub struct Lineup {
    choice: AgentChoice,
    agent: Agent,
    pub contestants: Vec<Contestant>,
}

impl Lineup {
    pub fn new(
        host: &dyn Host,
        choice: AgentChoice,
        models: &[Label],
        efforts: &[Label],
    ) -> Result<Self> {
        let choice = with_absolute_paths(choice)?;
        let (agent, mut contestants) = (Agent::load(host.machine(), &choice)?, Vec::new());
        let or_none = |all: &[Label]| match all {
            [] => vec![None],
            _ => all.iter().cloned().map(Some).collect(),
        };
        for model in or_none(models) {
            for effort in or_none(efforts) {
                agent.check(model.as_ref(), effort.as_ref())?;
                agent.check_login(model.as_ref())?;
                let who = Contestant { agent: agent.name().clone(), model: model.clone(), effort };
                contestants.extend((!contestants.contains(&who)).then_some(who));
            }
        }
        Ok(Self { choice, agent, contestants })
    }

    /// One row must not hold the runs of two programs.
    fn check_script(&self, archive: &Archive, benchmark: &Label) -> Result<()> {
        let (ledger, name) = (archive.ledger(), self.agent.name());
        let latest = ledger.submitted_runs().rfind(|run| {
            let LoggedSubmission { contestant, index, .. } = run.submission;
            run.benchmark.name == *benchmark && contestant.agent == *name && !ledger.is_void(*index)
        });
        let Some((script, run)) = self.agent.script_id().zip(latest) else { return Ok(()) };
        let agent = archive.store().node(run.submission.id.link())?.body.agent;
        match archive.store().node(agent)?.package == Some(script) {
            true => Ok(()),
            false => Err(Error::OtherScript { name: name.clone() }),
        }
    }
}

/// An evaluation's own folder, which no other process can use meanwhile.
pub struct Workspace {
    folder: PathBuf,
    _lock: Hold,
}

impl Workspace {
    pub fn open(folder: PathBuf) -> Result<Self> {
        durable::create_folder(&folder)?;
        let folder = folder.canonicalize()?;
        let lock = try_lock(&folder)?.ok_or_else(|| Error::EvaluationInUse)?;
        Ok(Self { folder, _lock: lock })
    }

    fn runs(&self, host: &dyn Host, state: RunState) -> Result<Vec<RunSummary>> {
        let mut runs = Runs::of(host.machine()).list()?;
        let is_ours = |output: &PathBuf| output.parent() == Some(&self.folder);
        runs.retain(|run| run.state == state && run.plan.output.as_ref().is_some_and(is_ours));
        Ok(runs)
    }

    /// Of runs that finished, but may not have been pushed. They go into the log before any plan.
    pub fn unsent_bundles(&self, host: &dyn Host) -> Result<Vec<PathBuf>> {
        Ok(self.runs(host, RunState::Signed)?.iter().flat_map(RunSummary::bundle).collect())
    }
}

pub struct EvalRequest {
    /// Folders of tasks, or of datasets.
    pub paths: Vec<PathBuf>,
    /// Those of their tasks that the benchmark has taken.
    pub names: BTreeSet<Label>,
    pub benchmark: Label,
    pub runs_each: u32,
    pub tracing: Tracing,
    pub workers: Workers,
    pub totals: Totals,
}

/// One run that the log lacks.
pub struct Trial {
    pub task: Label,
    pub contestant: Contestant,
    /// A run that was cut short, and goes on.
    begun: Option<String>,
    output: PathBuf,
}

pub struct Evaluation<'a> {
    lineup: &'a Lineup,
    tasks: BTreeMap<Label, (PathBuf, KnownTask)>,
    pub missing: Vec<Trial>,
    pub workers: usize,
    tracing: Tracing,
    meter: Arc<Meter>,
    /// Their provider has refused the login, or has no quota left.
    refused: Mutex<BTreeSet<Option<Label>>>,
}

impl<'a> Evaluation<'a> {
    pub fn plan(
        host: &dyn Host,
        archive: &Archive,
        workspace: &Workspace,
        lineup: &'a Lineup,
        request: EvalRequest,
    ) -> Result<Self> {
        let mut tasks = BTreeMap::new();
        // What cannot be read has been reported, as the tasks were added.
        for path in request.paths.iter().flat_map(|path| find_tasks(path)).flatten() {
            let Ok(task) = TaskFolder::read(&path) else { continue };
            if request.names.contains(&task.name) && !tasks.contains_key(&task.name) {
                let name = task.name.clone();
                tasks.insert(name, (absolute(path)?, KnownTask::new(task, Some(archive))?));
            }
        }
        lineup.check_script(archive, &request.benchmark)?;
        let prices = PriceList::of(archive.ledger());
        let meter = Meter::open(workspace.folder.join("spent"), request.totals.clone(), prices)?;
        lineup.contestants.iter().try_for_each(|it| meter.check_price(it.model.as_ref()))?;

        let (done, mut missing) = (runs_done(archive.ledger(), &request.benchmark), Vec::new());
        let mut begun = workspace.runs(host, RunState::Resumable)?;
        begun.retain(|run| {
            let now = tasks.get(&run.plan.task).map(|(_, known)| known.task.statement());
            run.plan.agent == lineup.choice && now.is_some() && now == statement_of(host, run)
        });
        // Round by round, so that an evaluation which stops early has treated all alike.
        for round in 0..request.runs_each {
            for (task, who) in
                tasks.keys().flat_map(|it| lineup.contestants.iter().map(move |who| (it, who)))
            {
                if done.get(&(task, who)).is_some_and(|runs| *runs > round) {
                    continue;
                }
                let is_it = |RunSummary { plan, .. }: &RunSummary| {
                    (&plan.task, &plan.model, &plan.effort) == (task, &who.model, &who.effort)
                };
                missing.push(Trial {
                    task: task.clone(),
                    contestant: who.clone(),
                    begun: begun.iter().position(is_it).map(|at| begun.swap_remove(at).id),
                    output: workspace.folder.join(format!("{}.bundle", missing.len())),
                });
            }
        }
        let workers = KnownTask::workers(host, request.workers, tasks.values().map(|it| &it.1))?;
        let (tracing, refused) = (request.tracing, Mutex::default());
        Ok(Self { lineup, tasks, missing, workers, tracing, meter, refused })
    }

    pub fn spent(&self) -> Spent {
        self.meter.total()
    }

    pub fn is_over_budget(&self) -> bool {
        self.meter.is_spent()
    }

    /// Tells of each trial that was started, as it ends. A run that was cut short is an error,
    /// unless by its own budget.
    pub fn run<'s>(
        &'s self,
        runner: &Runner,
        ended: impl Fn(&'s Trial, Result<WrittenBundle>) + Sync,
    ) {
        in_parallel(&Vec::from_iter(&self.missing), self.workers, |&trial| {
            let is_refused = locked(&self.refused).contains(&trial.contestant.model);
            if !(is_refused || runner.is_cancelled() || self.meter.is_spent()) {
                ended(trial, self.finish(runner, trial));
            }
        });
    }

    fn finish(&self, runner: &Runner, trial: &Trial) -> Result<WrittenBundle> {
        let (mut begun, mut pauses) = (trial.begun.clone(), PAUSES.iter());
        loop {
            let written = match begun {
                Some(run) => self.resume(runner, trial, run)?,
                None => self.begin(runner, trial)?,
            };
            let ending = written.ending;
            // A run that its own budget has stopped is logged, or the board would not show the gap.
            if !ending.is_invalid() || ending == Ending::BudgetSpent && !self.meter.is_spent() {
                return Ok(written);
            }
            // The run's own folder has it too.
            std::fs::remove_file(&written.bundle)?;
            if matches!(ending, Ending::LoginFailed | Ending::QuotaSpent) {
                locked(&self.refused).insert(trial.contestant.model.clone());
            }
            let pause = pauses.next().filter(|_| ending == Ending::ProviderFailed);
            if !pause.is_some_and(|pause| waits(runner, *pause)) || self.meter.is_spent() {
                return Err(Error::CutShort { ending, is_held: false });
            }
            let runs = Runs::of(runner.host.machine());
            begun = written.run.filter(|run| runs.open(run).is_ok_and(|it| it.can_resume()));
        }
    }

    fn budget(&self, run: &str, trial: &Trial) -> Budget {
        let shared = self.meter.share(run, trial.contestant.model.as_ref());
        Budget { shared: Some(shared), ..Budget::default() }
    }

    fn resume(&self, runner: &Runner, trial: &Trial, run: String) -> Result<WrittenBundle> {
        let (budget, output) = (self.budget(&run, trial), Some(trial.output.clone()));
        let request = ResumeRequest { run: Some(run), output, ..ResumeRequest::default() };
        Resumption::open(runner.host, request)?.run_within(runner, budget)
    }

    fn begin(&self, runner: &Runner, trial: &Trial) -> Result<WrittenBundle> {
        let not_started = || Error::NotStarted { task: trial.task.clone() };
        let (folder, known) = self.tasks.get(&trial.task).ok_or_else(not_started)?;
        let plan = Plan {
            task: trial.task.clone(),
            task_folder: Some(folder.clone()),
            agent: self.lineup.choice.clone(),
            model: trial.contestant.model.clone(),
            effort: trial.contestant.effort.clone(),
            tracing: self.tracing,
            destination: Destination { withhold: known.withhold, ..Destination::default() },
            output: Some(trial.output.clone()),
        };
        let (sealed, run) =
            runner.begin(known, &self.lineup.agent, plan, |run| self.budget(run, trial))?;
        WrittenBundle::write(sealed, &trial.output, run)
    }
}

/// A run that is frozen, or whose grading failed, has been paid for. Another would be a second try.
fn runs_done<'l>(
    ledger: &'l Ledger,
    benchmark: &Label,
) -> BTreeMap<(&'l Label, &'l Contestant), u32> {
    let (policy, mut done) = (ledger.policy(), BTreeMap::new());
    for run in ledger.submitted_runs().filter(|run| run.benchmark.name == *benchmark) {
        if !matches!(ledger.standing(&run, &policy), Standing::Abandoned | Standing::Void) {
            *done.entry((&run.task.task.name, &run.submission.contestant)).or_default() += 1;
        }
    }
    done
}

fn statement_of(host: &dyn Host, run: &RunSummary) -> Option<benchproof_rules::records::Statement> {
    let folder = Runs::of(host.machine()).open(&run.id).ok()?;
    Some(folder.task(run.checkpoint.as_ref()?).ok()?.statement())
}

/// False if it was cancelled meanwhile.
fn waits(runner: &Runner, pause: Duration) -> bool {
    (0..pause.div_duration_f32(TICK) as u32).all(|_| {
        std::thread::sleep(TICK);
        !runner.is_cancelled()
    })
}
