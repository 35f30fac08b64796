//! Runs one agent on tasks in folders, with no claim, and writes a bundle for each.

use std::collections::BTreeSet;
use std::path::{PathBuf, absolute};

use benchproof_archive::Archive;
use benchproof_formats::task::{TaskFolder, find_tasks};
use benchproof_rules::Label;
use benchproof_signer::PublicKey;

use super::error::{Error, Result};
use super::host::Host;
use super::known_task::KnownTask;
use super::notice::Notice;
use super::probation::Probation;
use super::runner::Runner;
use super::written::{WrittenBundle, set_aside_unsent, writable};
use crate::{Agent, AgentChoice, Budget, Destination, Plan, Runs, Tracing, Workers, in_parallel};

pub struct BatchRequest {
    /// Folders of tasks, or of datasets.
    pub tasks: Vec<PathBuf>,
    pub agent: AgentChoice,
    pub model: Option<Label>,
    pub effort: Option<Label>,
    pub tracing: Tracing,
    /// Withholds the evidence even if the log does not say that the tests are hidden.
    pub withhold: bool,
    /// The bundle, if one task's own folder is named. Otherwise a folder for `TASK.bundle`.
    pub output: PathBuf,
    pub workers: Workers,
    /// The key that will sign, if there is one yet.
    pub volunteer: Option<PublicKey>,
}

/// A request whose agent, tasks and outputs have all been checked.
pub struct Batch {
    request: BatchRequest,
    agent: Agent,
    tasks: Vec<BatchTask>,
    is_single: bool,
    workers: usize,
}

struct BatchTask {
    folder: PathBuf,
    known: KnownTask,
    output: PathBuf,
}

impl Batch {
    pub fn plan(host: &dyn Host, request: BatchRequest) -> Result<Self> {
        let request = BatchRequest { agent: with_absolute_paths(request.agent)?, ..request };
        let agent = Agent::load(host.machine(), &request.agent)?;
        agent.check(request.model.as_ref(), request.effort.as_ref())?;
        let folders = request.tasks.iter().map(|path| find_tasks(path));
        let folders = folders.collect::<Result<Vec<_>, _>>()?.concat();
        let is_single = folders.len() == 1 && folders == request.tasks;
        let archive = host.archive()?;
        let tasks = read_tasks(archive.as_ref(), &request, &folders, is_single)?;

        if let Some((archive, key)) = archive.as_ref().zip(request.volunteer)
            && let Some(probation) = Probation::in_log(archive.ledger(), key)
        {
            host.notify(Notice::OnProbation(probation));
        }
        for it in tasks.iter().filter(|it| request.withhold && it.known.must_publish) {
            host.notify(Notice::MustPublish(&it.known.task.name));
        }
        for BatchTask { known, .. } in &tasks {
            let cap = known.benchmark.as_ref().and_then(|benchmark| benchmark.artifacts_mb);
            cap.into_iter().for_each(|cap| host.notify(Notice::Cap(&known.task.name, cap)));
        }
        let benchmark = tasks.iter().find_map(|it| it.known.benchmark.as_ref());
        if let Some(benchmark) = benchmark.filter(|it| it.claims_required && agent.does_work()) {
            host.notify(Notice::ClaimsRequired(&benchmark.name));
        }
        let agent = benchmark.into_iter().fold(agent, Agent::following);
        let workers = KnownTask::workers(host, request.workers, tasks.iter().map(|it| &it.known))?;
        Ok(Self { request, agent, tasks, is_single, workers })
    }

    /// Whether one task's own folder was named, and not several or a dataset's.
    pub fn is_single(&self) -> bool {
        self.is_single
    }

    /// Gives each task's name and result, in the order that they were named.
    pub fn run(&self, runner: &Runner) -> Result<Vec<(Label, Result<WrittenBundle>)>> {
        if self.agent.does_work() {
            Runs::of(runner.host.machine()).expire(None)?;
        }
        let run = |it: &BatchTask| (it.known.task.name.clone(), self.run_one(runner, it));
        Ok(in_parallel(&self.tasks, self.workers, run))
    }

    fn run_one(&self, runner: &Runner, task: &BatchTask) -> Result<WrittenBundle> {
        let (BatchTask { folder, known, output }, request) = (task, &self.request);
        if runner.is_cancelled() {
            return Err(Error::NotStarted { task: known.task.name.clone() });
        }
        let withhold = request.withhold || known.withhold;
        let plan = Plan {
            task: known.task.name.clone(),
            task_folder: Some(folder.clone()),
            agent: request.agent.clone(),
            model: request.model.clone(),
            effort: request.effort.clone(),
            tracing: request.tracing,
            destination: Destination { withhold, ..Destination::default() },
            output: Some(output.clone()),
        };
        let (sealed, run) = runner.begin(known, &self.agent, plan, |_| Budget::default())?;
        set_aside_unsent(runner.host, output)?;
        WrittenBundle::write(sealed, output, run)
    }
}

/// So that the run can be resumed from another folder.
pub(super) fn with_absolute_paths(mut choice: AgentChoice) -> Result<AgentChoice> {
    if choice.agent.ends_with(".toml") {
        choice.agent = absolute(&choice.agent)?.display().to_string();
    }
    Ok(AgentChoice { script: choice.script.map(absolute).transpose()?, ..choice })
}

fn read_tasks(
    archive: Option<&Archive>,
    request: &BatchRequest,
    folders: &[PathBuf],
    is_single: bool,
) -> Result<Vec<BatchTask>> {
    let mut names = BTreeSet::new();
    let read = |folder: &PathBuf| {
        let task = TaskFolder::read(folder)?;
        task.check_replayable()?;
        if !names.insert(task.name.clone()) {
            return Err(Error::NamedTwice { task: task.name.clone() });
        }
        let output = match is_single {
            true => request.output.clone(),
            false => request.output.join(format!("{}.bundle", task.name.replace(['\\', ':'], "_"))),
        };
        let output = writable(&output)?;
        let known = KnownTask::new(task, archive)?;
        Ok(BatchTask { folder: absolute(folder)?, known, output })
    };
    folders.iter().map(read).collect()
}
