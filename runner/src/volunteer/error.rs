use std::io;
use std::path::{Path, PathBuf};

use benchproof_archive::hub::HubError;
use benchproof_archive::hub::wire::CellName;
use benchproof_archive::{ArchiveError, Rejection};
use benchproof_formats::count;
use benchproof_formats::settings::SettingsError;
use benchproof_formats::task::NotReplayable;
use benchproof_rules::records::Ending;
use benchproof_rules::task::TaskError;
use benchproof_rules::{AttestationError, Label};
use benchproof_signer::VerifierKey;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("you are not logged in to a hub")]
    NotLoggedIn,
    #[error("the hub's log key is {offered}, not {expected}")]
    OtherLogKey { offered: Box<VerifierKey>, expected: Box<VerifierKey> },
    #[error("the GitHub account is not linked")]
    GithubNotLinked(#[source] HubError),
    /// The fault will pass, and the record waits in the outbox.
    #[error("it is not sent yet")]
    Unsent(#[source] HubError),
    #[error("you hold nothing called {name}")]
    NotHeld { name: String },

    #[error("the hub has no such cell, open or not")]
    NoCellMatches,
    #[error("there is no cell {name}")]
    NoSuchCell { name: String },
    #[error("several benchmarks have the cell {name}")]
    AmbiguousCell { name: String },
    #[error("the hub names a file, {name}, as an agent")]
    AgentIsFile { name: Label },
    #[error("the agent file for {asked} is named {found}")]
    AgentMisnamed { asked: Label, found: Label },
    #[error("the hub names another record as this cell's task")]
    WrongTask,

    #[error("the task {task} is named twice")]
    NamedTwice { task: Label },
    #[error("{} is a folder", path.display())]
    IsFolder { path: PathBuf },
    #[error("no price is known for {}", model.as_deref().unwrap_or("a run with no --model"))]
    NoPrice { model: Option<Label> },
    #[error("another `eval` is using it")]
    EvaluationInUse,
    #[error("the row {name} was run with another script; give this one another --name")]
    OtherScript { name: Label },
    #[error("{task} was not started")]
    NotStarted { task: Label },
    #[error("the run {run} has no checkpoint")]
    NoCheckpoint { run: String },
    #[error("{} can be resumed", count(runs, "run"))]
    NotOneResumable { runs: usize },
    #[error("the run {run} failed, and has a checkpoint")]
    Interrupted { run: String, source: crate::Error },
    /// If `is_held`, its claim and its checkpoint are kept.
    #[error("the run was cut short ({ending}), and will not be graded")]
    CutShort { ending: Ending, is_held: bool },

    #[error("{cell}")]
    InCell { cell: CellName, source: Box<Self> },
    #[error("{}", path.display())]
    InFile { path: PathBuf, source: Box<Self> },

    #[error(transparent)]
    Run(#[from] crate::Error),
    #[error(transparent)]
    Hub(#[from] HubError),
    #[error(transparent)]
    Archive(#[from] ArchiveError),
    #[error(transparent)]
    Bundle(#[from] Rejection),
    #[error(transparent)]
    Sign(#[from] AttestationError),
    #[error(transparent)]
    Log(#[from] benchproof_signer::Error),
    #[error(transparent)]
    Store(#[from] benchproof_objects::Error),
    #[error(transparent)]
    Sandbox(#[from] benchproof_sandbox::Error),
    #[error(transparent)]
    Task(#[from] TaskError),
    #[error(transparent)]
    NotReplayable(#[from] NotReplayable),
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    /// For `map_err`: names the cell that an error is about.
    pub(super) fn in_cell<E: Into<Self>>(cell: &CellName) -> impl FnOnce(E) -> Self {
        move |source| Self::InCell { cell: cell.clone(), source: Box::new(source.into()) }
    }

    /// For `map_err`: names the file that an error is about.
    pub(super) fn in_file<E: Into<Self>>(path: &Path) -> impl FnOnce(E) -> Self {
        move |source| Self::InFile { path: path.to_owned(), source: Box::new(source.into()) }
    }

    /// For a record that was put in the outbox before it was sent.
    pub(super) fn of_sending(error: HubError) -> Self {
        if error.is_passing() || error.awaits_upgrade() {
            Self::Unsent(error)
        } else {
            Self::Hub(error)
        }
    }
}
