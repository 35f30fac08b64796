use std::io;
use std::path::{Path, PathBuf};

use benchproof_archive::ArchiveError;
use benchproof_formats::settings::SettingsError;
use benchproof_formats::task::NotReplayable;
use benchproof_rules::records::Outcome;
use benchproof_rules::task::TaskError;
use benchproof_rules::{AttestationError, Label, Refusal};

use super::Gradings;

pub(super) type Result<T> = std::result::Result<T, IntakeError>;

#[derive(Debug, thiserror::Error)]
pub enum IntakeError {
    /// Names the task's folder, or the benchmark's file, that the cause is about.
    #[error("{}", path.display())]
    At { path: PathBuf, source: Box<Self> },
    #[error("cannot resolve the folder's path")]
    Resolve(#[source] io::Error),
    #[error("{} is called {name} too", first.display())]
    SameName { first: PathBuf, name: Label },
    #[error("{}", .0.reason())]
    NotReplayable(NotReplayable),
    #[error("tests/test.sh is missing")]
    NoTests,
    #[error("the benchmark {0} does not allow the host's image")]
    HostImage(Label),
    #[error(
        "the self-check failed: the reference solution must score 1, but got {got}{}",
        below(why)
    )]
    SolutionFails { got: Box<Outcome>, why: String },
    #[error(
        "the self-check failed: an empty answer must score {must}, but got {got}{}",
        below(why)
    )]
    EmptyAnswerScores { must: &'static str, got: Box<Outcome>, why: String },
    #[error(
        "the self-check failed: from the recorded downloads alone, the reference solution gets \
         {got}{}",
        below(why)
    )]
    NeedsNetwork { got: Box<Outcome>, why: String },
    #[error("the self-check failed: the image gives away {what}, in {places}")]
    GivesAway { what: &'static str, places: String },
    #[error(
        "the self-check failed: the tests are flaky\n  the reference solution got {}\n  an empty \
         answer got {}", .0[0], .0[1]
    )]
    Flaky(Box<[Gradings; 2]>),
    #[error("claims are required, but no [[agents]] are listed, so nothing could count")]
    NoLineup,
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Task(#[from] TaskError),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Sign(#[from] AttestationError),
    #[error(transparent)]
    Archive(#[from] ArchiveError),
    #[error(transparent)]
    Store(#[from] benchproof_objects::Error),
    #[error(transparent)]
    Sandbox(#[from] benchproof_sandbox::Error),
    #[error(transparent)]
    Run(#[from] benchproof_runner::Error),
    #[error(transparent)]
    Replay(#[from] crate::Error),
}

impl IntakeError {
    pub(super) fn at(self, path: &Path) -> Self {
        Self::At { path: path.to_owned(), source: self.into() }
    }
}

fn below(lines: &str) -> String {
    format!("\n{lines}").trim_end().to_owned()
}
