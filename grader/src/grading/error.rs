use benchproof_archive::{ArchiveError, QueueError};
use benchproof_rules::task::TaskError;
use benchproof_rules::{Label, Refusal};

pub(super) type Result<T> = std::result::Result<T, GradingError>;

#[derive(Debug, thiserror::Error)]
pub enum GradingError {
    #[error("the benchmark {0} does not allow the host's own programs in place of an image")]
    HostImage(Label),
    #[error("cannot run the reference solution")]
    Reference(#[source] Box<Self>),
    #[error(transparent)]
    NotAGrader(#[from] Refusal),
    #[error(transparent)]
    Queue(#[from] QueueError),
    #[error(transparent)]
    Archive(#[from] ArchiveError),
    #[error(transparent)]
    Store(#[from] benchproof_objects::Error),
    #[error(transparent)]
    Task(#[from] TaskError),
    #[error(transparent)]
    Sandbox(#[from] benchproof_sandbox::Error),
    #[error(transparent)]
    Run(#[from] benchproof_runner::Error),
    #[error(transparent)]
    Replay(#[from] crate::Error),
}
