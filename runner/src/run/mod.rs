//! One run: a sandbox, an agent at work in it, and the collection of that work.

mod budget;
mod collect;
mod ending;
mod launch;
mod layers;
mod outcome;
mod outside;
mod place;
mod public_keys;
mod repository;
mod tracing;
mod watch;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::Duration;

use benchproof_formats::count;
use benchproof_formats::task::TaskFolder;
use benchproof_objects::{Files, Objects};
use benchproof_rules::Label;
use benchproof_rules::records::{MAIN_SERVICE, Network};
use benchproof_sandbox::{
    Cancel, Group, Sandbox, Stack, {self as sandbox},
};

pub use self::budget::{Budget, CostLimit, SharedBudget};
use self::collect::Collector;
use self::ending::End;
use self::outside::Outside;
pub use self::place::Expected;
use self::place::Place;
pub(crate) use self::place::architecture;
use self::repository::Repository;
use self::watch::Watch;
use crate::agent::{Build, Role};
use crate::checkpoint::AGENT_VERSION;
use crate::egress::Answer;
use crate::{Agent, Error, Evidence, Plan, Result, RunFolder, Tracing};

const INSTRUCTION: &str = "benchproof/instruction.md";

/// What to run. Start from [`Job::new`].
#[derive(Clone)]
pub struct Job<'a> {
    pub task: &'a TaskFolder,
    pub agent: &'a Agent,
    pub model: Option<Label>,
    pub effort: Option<Label>,
    /// What a log knows of the task. Any difference stops the run before the agent starts.
    pub expected: Option<Expected>,
    /// Goes on in spite of a difference, and marks the run as not comparable.
    pub allow_drift: bool,
    pub budget: Budget,
    pub tracing: Tracing,
    /// Stops the agent. Its work is still collected.
    pub cancel: Cancel,
    /// Where checkpoints go. If it holds one, the run resumes from it.
    pub folder: Option<&'a RunFolder>,
    pub checkpoint_interval: Duration,
    pub progress: Option<&'a (dyn Fn(Event) + Sync)>,
    /// Gives the addresses that hold passing answers, which the agent's network does not reach.
    pub barred: Option<&'a (dyn Fn() -> Vec<String> + Sync)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Preparing,
    Fetching,
    Working,
    Used { tokens: u64, steps: u64 },
    Checkpointed,
    Collecting,
}

impl Event {
    /// What the run is doing now, in a few words. `None` if that has not changed.
    pub fn activity(self) -> Option<String> {
        Some(match self {
            Self::Preparing => "preparing the sandbox".to_owned(),
            Self::Fetching => "fetching the agent".to_owned(),
            Self::Working => "working".to_owned(),
            Self::Used { tokens, steps } => {
                format!("working: {}, {}", count(steps, "step"), count(tokens, "token"))
            }
            Self::Checkpointed => return None,
            Self::Collecting => "collecting the work".to_owned(),
        })
    }
}

impl<'a> Job<'a> {
    pub fn new(task: &'a TaskFolder, agent: &'a Agent) -> Self {
        Self {
            task,
            agent,
            model: None,
            effort: None,
            expected: None,
            allow_drift: false,
            budget: Budget::default(),
            tracing: Tracing::default(),
            cancel: Cancel::default(),
            folder: None,
            checkpoint_interval: Duration::from_secs(30),
            progress: None,
            barred: None,
        }
    }

    /// What `plan` asks for.
    pub fn planned(task: &'a TaskFolder, agent: &'a Agent, plan: &Plan) -> Self {
        let (model, effort) = (plan.model.clone(), plan.effort.clone());
        Self { model, effort, tracing: plan.tracing, ..Self::new(task, agent) }
    }

    fn report(&self, event: Event) {
        self.progress.iter().for_each(|progress| progress(event));
    }

    /// Finds what would stop the run on this machine, and fetches its image and the agent's build.
    pub fn prepare(&self, sandbox: &dyn Sandbox) -> Result<()> {
        self.check()?;
        let earlier = self.folder.map(RunFolder::checkpoint).transpose()?.flatten();
        Outside::new(self, earlier.as_ref())?;
        let place = Place::find(sandbox, self, earlier.as_ref())?;
        self.agent.build(architecture(Some(&place.root))).map(drop)
    }

    fn check(&self) -> Result<()> {
        self.task.check_replayable()?;
        self.agent.check(self.model.as_ref(), self.effort.as_ref())?;
        self.budget.check(self.agent)?;
        self.check_tracing()?;
        if self.agent.role == Role::Oracle && self.task.solution_files().get("solve.sh").is_none() {
            return Err(self
                .agent
                .unsuited(format!("needs {}'s solution/solve.sh", self.task.name)));
        }
        Ok(())
    }

    /// All that must be the same for a run to resume.
    fn identity(&self, place: &Place, build: &Build) -> Result<BTreeMap<String, String>> {
        let text = |label: &Option<Label>| label.as_ref().map(ToString::to_string);
        let parts = [
            ("task statement", Some(Objects::new().put_node(&self.task.statement())?.to_string())),
            ("image", place.image().map(|image| image.config)),
            ("agent", Some(self.agent.name().to_string())),
            ("provider", text(&self.agent.file.provider)),
            ("model", text(&self.model)),
            ("effort", text(&self.effort)),
            (AGENT_VERSION, text(&build.version)),
            ("agent build", build.id.map(|id| id.to_string())),
        ];
        Ok(parts.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect())
    }
}

/// Runs the agent and collects its work. An agent that fails or is stopped still gives evidence.
/// After an error, what it had done is in the job's folder as a checkpoint.
pub fn run(sandbox: &dyn Sandbox, job: &Job) -> Result<Evidence> {
    let Job { task, agent, .. } = job;
    job.check()?;
    let earlier = job.folder.map(RunFolder::checkpoint).transpose()?.flatten();
    let outside = Outside::new(job, earlier.as_ref())?;
    job.report(Event::Preparing);
    let place = Place::find(sandbox, job, earlier.as_ref())?;
    job.report(Event::Fetching);
    let build = agent.build(architecture(Some(&place.root)))?;
    let identity = job.identity(&place, &build)?;
    earlier.iter().try_for_each(|earlier| earlier.check_matches(&identity))?;

    job.report(Event::Preparing);
    let mut group =
        Group::create(sandbox, &place.spec(task), place.stack.as_ref(), &task.environment())?;
    if group.main().lacks_users()
        && agent.does_work()
        && job.network(earlier.as_ref()) != Network::Closed
    {
        let why = "its agent may install packages".to_owned();
        return Err(sandbox::Error::NeedsUsers { why }.into());
    }
    let mut files = agent.files(&build, task)?;
    files.add_folder("", &outside.given.files)?;
    files.add_file(INSTRUCTION, job.instruction())?;
    files.add_folder("logs/agent", &Files::new())?;
    files.add_folder("logs/artifacts", &Files::new())?;
    match task.shares_container() || job.folder.is_some() {
        true => group.main().copy_in_with_helper(&files)?,
        false => group.main().copy_in("/", &files)?,
    }
    group.connect()?;
    let (group, session) = (&group, group.main());
    let repository = Repository::note(session, job)?;
    let access =
        outside.open(group, &place.stack.as_ref().map(Stack::host_names).unwrap_or_default())?;

    let mut watch = Watch::begin(job, group, &build, outside, identity, &place, earlier.as_ref())?;
    let resumed = earlier.as_ref().map(|_| watch.transcript()).transpose()?;
    // What a job did is in the checkpoint.
    group.start(|service| !service.is_job || earlier.is_none(), |name| access.env(name))?;
    let has_own =
        task.shares_container() && place.stack.as_ref().is_some_and(Stack::starts_in_main);
    let tasks_own = has_own.then(|| session.census()).transpose()?.unwrap_or_default();
    let (mut command, ours) =
        launch::command(job, &watch.outside, access.env(MAIN_SERVICE), resumed.as_ref());
    if task.shares_container() {
        command = command.winding_down();
    }
    if job.cancel.load(Ordering::Relaxed) {
        return Err(Error::Cancelled);
    }

    job.report(Event::Working);
    let (output, trace, stopped) = watch.over(command)?;
    job.report(Event::Collecting);
    drop(access);
    // Nothing that the agent left running may change its work while that is collected. But a hook
    // may need the task's services.
    let has_services = task.shares_container() || place.stack.is_some();
    if matches!(output.ending, sandbox::Ending::Exited(_))
        && agent.role != Role::Nop
        && !has_services
    {
        session.stop_processes()?;
    }
    watch.outside.close();
    watch.keep_login_in_step();
    let (egress, transcript) = (watch.outside.egress(), watch.own_transcript());
    let end = End {
        stopped,
        exited_with_0: output.success(),
        out_of_memory: output.out_of_memory,
        elapsed: output.elapsed,
        logged: agent.file.log.ending(&output.stdout, transcript.as_ref()),
        has_events: agent.file.log.is_native(),
        has_steps: transcript.as_ref().is_some_and(|it| it.steps() > 0),
        has_hosts: !watch.outside.hosts.is_empty(),
        has_connected: egress
            .iter()
            .skip(watch.outside.logged_before)
            .any(|it| it.answer == Answer::Allowed),
        provider: watch.outside.calls.report(),
    };
    let scrubber = watch.outside.login.scrubber();
    let ending = end.ending().filter(|_| !agent.failed_to_start(&output)).ok_or_else(|| {
        Error::NotStarted { log: outcome::not_started(&scrubber, &output, &egress) }
    })?;
    if ending.is_invalid() {
        watch.save_checkpoint();
    }

    let mut evidence = Evidence {
        root: Some(place.root.clone()),
        model: job.model.clone(),
        effort: job.effort.clone(),
        limits: Some(task.agent().limits),
        sandbox: Some(session.used(time_limit(task))),
        drifted: place.drifted,
        scrubber,
        ..Evidence::new(task, agent.record(&build, &watch.outside.hosts), ending)
    };
    evidence.network = job.network(earlier.as_ref());
    evidence.warnings = place::unenforced(task, session);
    evidence.warnings.extend(end.provider.trouble.filter(|_| ending.is_invalid()).map(|it| it.why));
    let for_layers = &watch.scrubber_for_layers();
    let collector = Collector { group, job, repository: repository.as_ref(), for_layers };
    let mut collect = || {
        collector.run_hooks(&evidence)?;
        let mut census = output.census.clone();
        for (name, session) in group.sessions().filter(|_| has_services) {
            let seen = session.wind_down()?;
            census = census.or((name == MAIN_SERVICE).then_some(seen));
        }
        collector.take_files(&mut evidence)?;
        if let Some(layers) = watch.layers.as_mut().filter(|_| task.shares_container()) {
            let is_ours = |name: &str| ours.iter().any(|it| it == name);
            let running = census.unwrap_or_default().left_running(&tasks_own, is_ours);
            evidence.bulk = layers.whole(&running, for_layers)?;
            let warning = "git holds a credential, so all that git wrote is left out of the layer";
            evidence.warnings.extend(layers.leaves_out_git.then(|| warning.to_owned()));
        }
        evidence.note_keys_in_layers()
    };
    if let Err(error) = collect() {
        watch.save_checkpoint();
        return Err(error);
    }
    tracing::keep(session, job, trace, earlier.is_some(), &mut evidence)?;
    watch.finish(transcript.filter(|_| agent.file.log.is_native()), &mut evidence)?;
    outcome::add_logs(&mut evidence, job, &build, &output, &egress, earlier.as_ref())?;
    public_keys::note(sandbox, &place, job, &build, &mut evidence);
    Ok(evidence)
}

fn time_limit(task: &TaskFolder) -> Option<Duration> {
    task.agent().limits.timeout_ms.map(Duration::from_millis)
}
