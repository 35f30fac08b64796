use std::collections::BTreeSet;
use std::path::{Path, PathBuf, absolute};

use benchproof_formats::task::{TaskFolder, find_tasks};
use benchproof_rules::Label;
use benchproof_runner::{
    Agent, AgentChoice, Destination, Job, Plan, Runs, Tracing, Workers, in_parallel,
};
use serde_json::json;

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::known_task::{KnownTask, archive_if_any};
use crate::running::{Controls, Runner, Written, machine, writable, write_bundle};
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
    /// codex, claude-code, oracle, nop, command, another agent's name, or an agent file
    #[arg(long, value_name = "A")]
    agent: String,
    /// For the agent `command`: the script to run in the sandbox
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// For the agent `command`: a script's text
    #[arg(long, value_name = "TEXT", conflicts_with = "script")]
    command: Option<String>,
    /// For the agent `command`: its name on the board
    #[arg(long, value_name = "LABEL")]
    name: Option<Label>,
    /// An exact version [default: the agent file's pin, or the latest stable]
    #[arg(long, value_name = "X.Y.Z")]
    agent_version: Option<String>,
    /// The model, by its provider's name for it
    #[arg(long, value_name = "M")]
    model: Option<Label>,
    /// The reasoning level
    #[arg(long, value_name = "E")]
    effort: Option<Label>,
    /// The bundle; for several tasks, a folder for TASK.bundle
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Only commit to the evidence in public, as a task with hidden tests requires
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

pub(super) fn run(context: &Context, args: Args) -> Result {
    let (machine, choice) = (machine(context)?, args.choice()?);
    let agent = Agent::load(&machine, &choice)?;
    agent.check(args.model.as_ref(), args.effort.as_ref())?;
    let folders =
        args.tasks.iter().map(|path| Ok(find_tasks(path)?)).collect::<Result<Vec<_>>>()?;
    let folders = folders.concat();
    let is_single = folders.len() == 1 && folders == args.tasks;
    let work = args.prepare(context, &folders, is_single)?;
    let Some(first) = work.first() else { return Ok(()) };
    let benchmark = work.iter().find_map(|work| work.known.benchmark.as_ref());
    if let Some(benchmark) = benchmark.filter(|it| it.claims_required && agent.does_work()) {
        context.ui.warn(format_args!(
            "{} counts only claimed runs, so this will not count; `benchproof go` claims a cell",
            benchmark.name
        ));
    }
    let agent = benchmark.into_iter().fold(agent, Agent::following);
    let limits = work.iter().map(|work| work.known.task.agent().limits);
    let workers = args.workers.count(args.sandbox.open(first.known.usual_sandbox())?, limits)?;
    let (runs, runner) = (Runs::of(&machine), Runner::new(context, args.controls.clone())?);
    if agent.does_work() {
        runs.expire(None)?;
    }

    let run_one = |Work { folder, known, output }: &Work| {
        if runner.is_cancelled() {
            return Err(Failure::check(format!("{} was not started", known.task.name)));
        }
        let sandbox = args.sandbox.open(known.usual_sandbox())?;
        let withhold = args.withhold || known.withhold;
        let plan = Plan {
            task: known.task.name.clone(),
            task_folder: Some(folder.clone()),
            agent: choice.clone(),
            model: args.model.clone(),
            effort: args.effort.clone(),
            tracing: args.tracing(),
            destination: Destination { withhold, ..Destination::default() },
            output: Some(output.clone()),
        };
        let kept = agent.does_work().then(|| runs.begin(plan.clone())).transpose()?;
        let job = Job {
            expected: known.expected.clone(),
            folder: kept.as_ref(),
            ..Job::planned(&known.task, &agent, &plan)
        };
        let sealed = runner.run(sandbox, job, &plan.destination)?;
        write_bundle(&sealed, output, kept.as_ref().map(|kept| kept.id.as_str()))
    };
    if is_single {
        return run_one(first)?.report(context);
    }
    report_all(context, &work, in_parallel(&work, workers, run_one))
}

struct Work {
    folder: PathBuf,
    known: KnownTask,
    output: PathBuf,
}

impl Args {
    fn tracing(&self) -> Tracing {
        match (self.redteam, self.no_trace) {
            (true, _) => Tracing::Redteam,
            (_, true) => Tracing::Off,
            _ => Tracing::IfGated,
        }
    }

    fn choice(&self) -> Result<AgentChoice> {
        let is_path = self.agent.ends_with(".toml");
        Ok(AgentChoice {
            agent: if is_path {
                absolute(&self.agent)?.display().to_string()
            } else {
                self.agent.clone()
            },
            script: self.script.as_ref().map(absolute).transpose()?,
            command: self.command.clone(),
            name: self.name.clone(),
            version: self.agent_version.clone(),
            confirmed_version: None,
        })
    }

    /// Reads every task before any of them runs.
    fn prepare(
        &self,
        context: &Context,
        folders: &[PathBuf],
        is_single: bool,
    ) -> Result<Vec<Work>> {
        let (archive, mut names) = (archive_if_any(context)?, BTreeSet::new());
        let prepare = |folder: &Path| {
            let task = TaskFolder::read(folder)?;
            task.check_replayable()?;
            if !names.insert(task.name.clone()) {
                return Err(Failure::input(format!("the task {} is named twice", task.name)));
            }
            let in_folder =
                || self.output.join(format!("{}.bundle", task.name.replace(['\\', ':'], "_")));
            let output = writable(&if is_single { self.output.clone() } else { in_folder() })?;
            let known = KnownTask::new(task, archive.as_ref())?;
            Ok(Work { folder: absolute(folder)?, known, output })
        };
        folders.iter().map(PathBuf::as_path).map(prepare).collect()
    }
}

fn report_all(context: &Context, work: &[Work], results: Vec<Result<Written>>) -> Result {
    let (mut json, mut text, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    for (Work { known: KnownTask { task, .. }, .. }, result) in work.iter().zip(results) {
        match result {
            Ok(written) => {
                json.push(written.json);
                text.push(written.text);
                failures.extend(written.cut_short.map(|failure| failure.about(&task.name)));
            }
            Err(failure) => {
                json.push(json!({"task": task.name, "error": failure.message}));
                failures.push(failure.about(&task.name));
            }
        }
    }
    context.ui.result(&json, || text.join("\n"))?;
    failures.iter().for_each(|failure| context.ui.report(failure));
    let summary = format!("{} of {} runs did not finish", failures.len(), work.len());
    failures.first().map_or(Ok(()), |first| Err(Failure::new(first.exit, summary)))
}
