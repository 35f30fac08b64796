use std::io;
use std::path::{Path, PathBuf};

use benchproof_formats::scrub::PatchRefused;
use benchproof_formats::settings::SettingsError;
use benchproof_formats::task::NotReplayable;
use benchproof_formats::trial::TrialError;
use benchproof_rules::task::TaskError;
use benchproof_rules::{AttestationError, BadLabel, Label};

pub type Result<T, E = Error> = std::result::Result<T, E>;
pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("cannot read {}", path.display())]
    Input { path: PathBuf, source: Cause },
    #[error("there is no agent {name:?}; there are {}. A script needs --script FILE", known.join(", "))]
    UnknownAgent { name: String, known: Vec<String> },
    #[error("the agent file {file} is not valid")]
    AgentFile { file: String, source: Cause },
    #[error("the task {task} has no pixel gate to test")]
    NoGate { task: Label },
    /// What was asked does not suit this agent.
    #[error("the agent {agent} {problem}")]
    Unsuited { agent: Label, problem: String },
    #[error("cannot learn the latest version of {agent}, and none is pinned or confirmed")]
    NoVersion { agent: Label, source: Cause },
    #[error("cannot fetch {agent} {version}")]
    Fetch { agent: Label, version: String, source: Cause },
    #[error("there is no login for {agent}: it needs {}", wanted.join(", or "))]
    NoLogin { agent: Label, wanted: Vec<String>, advice: Option<String> },
    #[error("{variable} cannot be used: {reason}")]
    Proxy { variable: &'static str, reason: &'static str },
    #[error("cannot start the proxy")]
    ProxyStart(#[source] Cause),
    #[error("{task} has drifted: {}", changes.join("; "))]
    Drift { task: Label, changes: Vec<String> },
    #[error("the agent could not be started: {log}")]
    NotStarted { log: String },
    #[error("cannot collect the work on {task}: {reason}")]
    Collect { task: Label, reason: String },
    #[error("cannot {action} a checkpoint: {reason}")]
    Checkpoint { action: &'static str, reason: String },
    #[error("the run is not resumed, and its checkpoint is kept: {}", differences.join("; "))]
    Mismatch { differences: Vec<String> },
    #[error("{file} may not be uploaded")]
    SecretInPatch { file: String, source: PatchRefused },
    #[error("an artifact's name or link holds a credential, so it may not be uploaded")]
    SecretInName,
    #[error("the work was not signed; it is kept in {}", folder.display())]
    Unsigned { folder: PathBuf, source: Box<Error> },
    #[error("the bundle's artifacts differ from those in {}; both are kept", folder.display())]
    CopiesDiffer { folder: PathBuf },
    #[error("{count} runs on this machine have an id that starts with {prefix:?}")]
    NoSuchRun { prefix: String, count: usize },
    #[error("the run {id} {problem}")]
    RunState { id: String, problem: &'static str },
    /// A trial or patch does not fit the task that it is to be sealed for.
    #[error("{} cannot be sealed: {reason}", path.display())]
    Unsealable { path: PathBuf, reason: String },
    #[error("{task} is graded on the agent's container, which only `benchproof run` keeps")]
    NoContainer { task: Label },
    #[error("the run has spent its budget already; its checkpoint is kept")]
    BudgetSpent,
    #[error("the run was cancelled before the agent started")]
    Cancelled,
    #[error(transparent)]
    Refused(#[from] NotReplayable),
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Task(#[from] TaskError),
    #[error(transparent)]
    Trial(#[from] TrialError),
    #[error(transparent)]
    Label(#[from] BadLabel),
    #[error(transparent)]
    Sandbox(#[from] benchproof_sandbox::Error),
    #[error(transparent)]
    Layer(#[from] benchproof_formats::layer::LayerError),
    #[error(transparent)]
    Store(#[from] benchproof_objects::Error),
    #[error(transparent)]
    Sign(#[from] AttestationError),
}

/// Whose fault an error is, which decides the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Check,
    Input,
    Environment,
}

impl Error {
    pub fn fault(&self) -> Fault {
        match self {
            Self::Drift { .. }
            | Self::Mismatch { .. }
            | Self::SecretInPatch { .. }
            | Self::SecretInName
            | Self::BudgetSpent
            | Self::CopiesDiffer { .. } => Fault::Check,
            Self::Input { .. }
            | Self::UnknownAgent { .. }
            | Self::AgentFile { .. }
            | Self::NoGate { .. }
            | Self::NoContainer { .. }
            | Self::Unsuited { .. }
            | Self::Proxy { .. }
            | Self::NoSuchRun { .. }
            | Self::RunState { .. }
            | Self::Unsealable { .. }
            | Self::Refused(_)
            | Self::Settings(_)
            | Self::Task(_)
            | Self::Trial(_)
            | Self::Label(_) => Fault::Input,
            Self::Sandbox(error) if !error.is_environment() => Fault::Input,
            Self::Unsigned { source, .. } => source.fault(),
            _ => Fault::Environment,
        }
    }

    /// What the user can do next.
    pub fn advice(&self) -> Option<&str> {
        match self {
            Self::NoLogin { advice, .. } => advice.as_deref(),
            Self::NoVersion { .. } => {
                Some("check that you can reach its registry, or pin one with --agent-version")
            }
            Self::Drift { .. } => {
                Some("restore it, or pass --allow-task-drift for a run that is not comparable")
            }
            Self::NoContainer { .. } => {
                Some("`benchproof import` logs a trial's result as reported")
            }
            Self::BudgetSpent => Some("pass a larger --max-tokens, --max-cost or --max-time"),
            Self::Unsigned { .. } => {
                Some("take the secret out of a copy, and sign that with `benchproof seal --patch`")
            }
            Self::NoSuchRun { .. } | Self::RunState { .. } => {
                Some("`benchproof checkpoints` lists the runs")
            }
            _ => None,
        }
    }

    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }

    pub(crate) fn input<E: Into<Cause>>(path: &Path) -> impl FnOnce(E) -> Self {
        move |source| Self::Input { path: path.to_owned(), source: source.into() }
    }
}

/// An error and its causes on one line, for a warning.
pub(crate) fn with_causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// The end of a program's output, on one line.
pub(crate) fn last_words(output: &[u8]) -> String {
    let end = String::from_utf8_lossy(&output[output.len().saturating_sub(600)..]);
    end.split_whitespace().collect::<Vec<_>>().join(" ").replace(char::is_control, " ")
}

pub(crate) fn how_it_ended(ending: benchproof_sandbox::Ending) -> String {
    match ending {
        benchproof_sandbox::Ending::Exited(code) => format!("exited with {code}"),
        benchproof_sandbox::Ending::TimedOut => "ran out of time".into(),
        benchproof_sandbox::Ending::Cancelled => "was cancelled".into(),
    }
}
