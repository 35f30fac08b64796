use benchproof_formats::layer::LayerError;

/// Why there is no grade at all. What the tests or the patch do wrong is an outcome instead.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the task cannot be replayed: {reason}")]
    NotReplayable { reason: String },
    #[error("the task has no environment/setup.sh, so it cannot run on the host's programs")]
    NeedsImage,
    #[error("the task was added without a pinned image, so only the built-in sandbox can run it")]
    NeedsHost,
    #[error("the tests place {0:?}, which they do not hold")]
    NothingToPlace(String),
    #[error("cannot read the grading's inputs")]
    Store(#[from] benchproof_objects::Error),
    #[error("tests/gate.toml is not valid")]
    GateSettings(#[from] crate::gate::SettingsError),
    #[error("version {0} of the scorers is unknown to this release; upgrade benchproof")]
    UnknownScorer(u32),
    #[error("cannot write the gate's verdict")]
    Verdict(#[source] serde_json::Error),
    #[error("the grading was stopped")]
    Cancelled,
    #[error("cannot run the tests")]
    Sandbox(#[source] benchproof_sandbox::Error),
    #[error("cannot give the tests their network")]
    Network(#[from] benchproof_runner::Error),
    #[error(transparent)]
    Task(#[from] benchproof_rules::task::TaskError),
}

impl From<benchproof_sandbox::Error> for Error {
    fn from(error: benchproof_sandbox::Error) -> Self {
        match error {
            benchproof_sandbox::Error::Layer(error) => error.into(),
            error => Self::Sandbox(error),
        }
    }
}

impl From<LayerError> for Error {
    fn from(error: LayerError) -> Self {
        Self::Store(error.into())
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;
