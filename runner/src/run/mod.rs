//! One run: a sandbox, an agent at work in it, and the collection of that work.

mod budget;
mod collect;
mod place;
mod tracing;
mod watch;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use benchproof_evidence::Label;
use benchproof_evidence::records::{Ending, RUN_FILE};
use benchproof_evidence::task::TaskFolder;
use benchproof_sandbox::{self as sandbox, Cancel, Command, Output, Root, Sandbox, Session};
use benchproof_store::{Files, Objects};
use serde_json::json;

pub use self::budget::{Budget, CostLimit};
pub use self::place::Expected;
use self::place::Place;
pub(crate) use self::place::architecture;
pub use self::tracing::Tracing;
use self::watch::Watch;
use crate::agent::{Build, Login, Role};
use crate::egress::{Attempt, Proxy, Route, Verdict};
use crate::error::last_words;
use crate::logs::Transcript;
use crate::{Agent, Checkpoint, Error, Evidence, Result, RunFolder};

const INSTRUCTION: &str = "benchproof/instruction.md";
const RESUME_PROMPT: &str = "You were interrupted. Your files have been restored, but no process \
    that you started is still running. Look at the state of your work, and finish the task.";

/// Lets any user commit, in a repository that another one owns.
const GIT_ENV: [(&str, &str); 7] = [
    ("GIT_AUTHOR_NAME", "agent"),
    ("GIT_AUTHOR_EMAIL", "agent@localhost"),
    ("GIT_COMMITTER_NAME", "agent"),
    ("GIT_COMMITTER_EMAIL", "agent@localhost"),
    ("GIT_CONFIG_COUNT", "1"),
    ("GIT_CONFIG_KEY_0", "safe.directory"),
    ("GIT_CONFIG_VALUE_0", "*"),
];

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
        }
    }

    fn report(&self, event: Event) {
        self.progress.iter().for_each(|progress| progress(event));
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
    fn identity(&self, root: &Root, build: &Build) -> Result<BTreeMap<String, String>> {
        let text = |label: &Option<Label>| label.as_ref().map(ToString::to_string);
        let image = if let Root::Image(image) = root { Some(image.config.clone()) } else { None };
        let parts = [
            ("task statement", Some(Objects::new().put_node(&self.task.statement())?.to_string())),
            ("image", image),
            ("agent", Some(self.agent.name().to_string())),
            ("provider", text(&self.agent.file.provider)),
            ("model", text(&self.model)),
            ("effort", text(&self.effort)),
            ("agent version", text(&build.version)),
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
    let login = Login::find(agent)?;
    let route =
        if agent.file.hosts.is_empty() { Route::default() } else { Route::of(&agent.machine)? };
    job.report(Event::Preparing);
    let place = Place::find(sandbox, job)?;
    job.report(Event::Fetching);
    let build = agent.build(architecture(Some(&place.root)))?;
    let identity = job.identity(&place.root, &build)?;
    earlier.iter().try_for_each(|earlier| earlier.check_matches(&identity))?;

    job.report(Event::Preparing);
    let session = sandbox.start(&place.spec(task))?;
    let mut files = agent.files(&build, task)?;
    files.add_folder("", &login.files()?)?;
    files.add_file(INSTRUCTION, job.instruction())?;
    files.add_folder("logs/agent", &Files::new())?;
    files.add_folder("logs/artifacts", &Files::new())?;
    session.copy_in("/", &files)?;
    let first_commit = collect::first_commit(&session, job)?;

    let log = earlier.as_ref().map(|earlier| earlier.egress.clone()).unwrap_or_default();
    let logged_before = log.len();
    let proxy = Arc::new(Proxy::new(agent.file.hosts.clone(), route, log));
    let drifted = place.drifted || earlier.as_ref().is_some_and(|earlier| earlier.drifted);
    let mut watch =
        Watch::begin(job, &session, &proxy, login, identity, drifted, earlier.as_ref())?;
    let resumed = earlier.as_ref().map(|_| watch.transcript()).transpose()?;
    let mut command = launch(job, watch.login(), resumed.as_ref());
    let forward = (!agent.file.hosts.is_empty()).then(|| forward(&session, &proxy)).transpose()?;
    if let Some(forward) = &forward {
        let address = format!("http://127.0.0.1:{}", forward.port());
        let names = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];
        command = command.envs(names.map(|name| (name, address.clone())));
    }
    if job.cancel.load(Ordering::Relaxed) {
        return Err(Error::Cancelled);
    }

    job.report(Event::Working);
    let (output, trace, stopped) = watch.over(command)?;
    job.report(Event::Collecting);
    drop(forward);
    // Nothing that the agent left running may change its work while that is collected.
    if matches!(output.ending, sandbox::Ending::Exited(_)) && agent.role != Role::Nop {
        session.stop_processes()?;
    }
    watch.keep_login_in_step();
    let attempts = proxy.log().clone();
    let new_attempts = attempts.get(logged_before..).unwrap_or_default();
    let ending = ending(job, &output, stopped, new_attempts).map_err(|log| Error::NotStarted {
        log: last_words(&watch.login().scrubber().document(log).bytes),
    })?;
    if ending.is_invalid() {
        watch.save_checkpoint();
    }

    let mut evidence = Evidence {
        root: Some(place.root),
        model: job.model.clone(),
        effort: job.effort.clone(),
        limits: Some(task.agent().limits),
        sandbox: Some(session.used(time_limit(task))),
        drifted,
        scrubber: watch.login().scrubber(),
        ..Evidence::new(task, agent.record(&build), ending)
    };
    evidence.warnings = place::unenforced(task, &session);
    if let Err(error) = collect::work(&session, job, first_commit.as_deref(), &mut evidence) {
        watch.save_checkpoint();
        return Err(error);
    }
    tracing::keep(&session, job, trace, earlier.is_some(), &mut evidence)?;
    watch.finish(&mut evidence)?;
    add_logs(&mut evidence, job, &build, &output, &attempts, earlier.as_ref())?;
    Ok(evidence)
}

fn time_limit(task: &TaskFolder) -> Option<Duration> {
    task.agent().limits.timeout_ms.map(Duration::from_millis)
}

fn forward(session: &Session, proxy: &Arc<Proxy>) -> Result<sandbox::Forward> {
    let proxy = proxy.clone();
    Ok(session.forward(move |connection| proxy.serve(connection))?)
}

/// `resumed` is what the restored log says, if the run resumes.
fn launch(job: &Job, login: &Login, resumed: Option<&Transcript>) -> Command {
    let file = &job.agent.file;
    let session = resumed.and_then(|transcript| transcript.session.as_deref());
    let prompt = session.map_or_else(|| job.instruction(), |_| RESUME_PROMPT.to_owned());
    let instruction = format!("/{INSTRUCTION}");
    let about_the_run = [
        ("BENCHPROOF_INSTRUCTION", Some(instruction.as_str())),
        ("BENCHPROOF_TASK", Some(&*job.task.name)),
        ("BENCHPROOF_MODEL", job.model.as_deref()),
        ("BENCHPROOF_EFFORT", job.effort.as_deref()),
        ("BENCHPROOF_RESUMED", resumed.map(|_| "1")),
        ("BENCHPROOF_SESSION", session),
    ];
    let solution_env = job.task.solution_env().iter().filter(|_| job.agent.role == Role::Oracle);
    Command::bash(&file.command)
        .stdin(prompt)
        .envs(GIT_ENV)
        .envs(about_the_run.into_iter().filter_map(|(name, value)| Some((name, value?))))
        .envs(solution_env.chain(&file.env).chain(&login.env))
}

/// From the agent's own events and the proxy's log. The exit code decides only for an agent that
/// has no events. An error holds what an agent printed that never got as far as its model.
fn ending<'a>(
    job: &Job,
    output: &'a Output,
    stopped: Option<Ending>,
    attempts: &[Attempt],
) -> Result<Ending, &'a [u8]> {
    let file = &job.agent.file;
    let any = |verdict| attempts.iter().any(|attempt| attempt.verdict == verdict);
    let never_connected = !file.hosts.is_empty() && !any(Verdict::Allowed);
    Ok(match stopped {
        Some(ending) if ending.is_invalid() => ending,
        _ if never_connected && any(Verdict::Unreachable) => Ending::ProviderFailed,
        Some(ending) => ending,
        None => match file.log.ending(&output.stdout) {
            Some(ending) => ending,
            None if never_connected && !output.success() => return Err(&output.stderr),
            None if output.success() && !file.log.is_native() => Ending::Finished,
            None => Ending::Crashed,
        },
    })
}

fn add_logs(
    evidence: &mut Evidence,
    job: &Job,
    build: &Build,
    output: &Output,
    attempts: &[Attempt],
    earlier: Option<&Checkpoint>,
) -> Result<()> {
    let denied = attempts.iter().filter(|attempt| attempt.verdict == Verdict::Denied).count();
    if denied > 0 {
        evidence.warnings.push(format!("{denied} attempts to reach other hosts were denied"));
    }
    if output.out_of_memory {
        evidence.warnings.push("a process was killed at the task's memory limit".into());
    }
    evidence.warnings = evidence.warnings.iter().map(|it| evidence.scrubbed_text(it)).collect();
    let record = json!({
        "runner": concat!("benchproof ", env!("CARGO_PKG_VERSION")),
        "provider": job.agent.file.provider,
        "ending": evidence.ending,
        "exit_code": if let sandbox::Ending::Exited(code) = output.ending { Some(code) } else { None },
        "out_of_memory": output.out_of_memory,
        "output_truncated": output.truncated,
        "resumes": earlier.map_or(0, |earlier| earlier.resumes + 1),
        "warnings": evidence.warnings,
    });
    let egress: String = attempts.iter().map(|attempt| format!("{}\n", json!(attempt))).collect();
    // What the reference solution prints could give it away.
    let is_told = job.agent.role != Role::Oracle;
    let script = build.files.file("script").filter(|script| !script.contains(&0));
    for (name, bytes) in [
        (RUN_FILE, Some(format!("{record:#}\n").as_bytes())),
        ("egress.jsonl", Some(egress.as_bytes())),
        ("stdout.txt", is_told.then_some(&output.stdout[..])),
        ("stderr.txt", is_told.then_some(&output.stderr[..])),
        ("script", script.map(|script| &script[..])),
    ] {
        if let Some(bytes) = bytes.filter(|bytes| !bytes.is_empty()) {
            evidence.files.add_file(name, bytes.to_vec())?;
        }
    }
    if evidence.ending == Ending::Crashed {
        let said = last_words(&evidence.scrubber.document(&output.stderr).bytes);
        evidence.warnings.push(format!("the agent ended with {:?}: {said}", output.ending));
    }
    Ok(())
}
