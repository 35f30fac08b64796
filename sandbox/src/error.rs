use crate::Kind;

pub type Result<T, E = Error> = std::result::Result<T, E>;
pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Docker Desktop comes with its emulators.
const TO_EMULATE: &str = match cfg!(target_os = "linux") {
    true => "install qemu-user-static. Docker then also needs",
    false => "run",
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The machine, engine or cluster failed. Trying again may help.
    #[error("cannot {action}")]
    Environment { action: String, source: Cause },
    #[error("the {kind} sandbox is not available: {advice}")]
    Unavailable { kind: Kind, advice: &'static str, source: Cause },
    #[error("the {kind} sandbox cannot {action}")]
    Unsupported { kind: Kind, action: String },
    #[error("the image {name} is missing: {reason}")]
    MissingImage { name: String, reason: String },
    #[error("the image {name} has moved from sha256:{pinned} to sha256:{found}")]
    MovedImage { name: String, pinned: String, found: String },
    #[error(
        "the image {name} is for {image}, but the engine runs {engine}. To go on under emulation, \
         which is slow, {TO_EMULATE} `docker pull --platform PLATFORM {name}`"
    )]
    Platform { name: String, image: String, engine: String },
    #[error(
        "this task needs several users, since {why}, and the built-in sandbox has only one here. \
         Install `uidmap` and run `sudo usermod --add-subuids 100000-165535 --add-subgids \
         100000-165535 $USER`, or use --sandbox docker"
    )]
    NeedsUsers { why: String },
    #[error(transparent)]
    Image(#[from] benchproof_images::Error),
    #[error("it is not an archive of images: {message}")]
    BadArchive { message: String },
    /// The task's own setup.sh or Dockerfile failed.
    #[error("{script} failed: {log}")]
    Setup { script: &'static str, log: String },
    /// What the task left at `path` is past the limit, or has a name that cannot be stored.
    #[error("cannot take {path} out of the sandbox")]
    Content { path: String, source: benchproof_objects::Error },
    #[error(transparent)]
    Layer(#[from] benchproof_formats::layer::LayerError),
    /// What is in the sandbox, or in a layer, stands in the way.
    #[error("cannot {action}: {reason}")]
    Refused { action: String, reason: String },
    #[error("this sandbox cannot {action}, though another may: {reason}")]
    Unfit { action: String, reason: String },
    #[error("the service {name} is not ready: {reason}")]
    Service { name: String, reason: String },
    #[error("{what} {value:?} is refused: {reason}")]
    BadRequest { what: &'static str, value: String, reason: &'static str },
}

impl Error {
    /// Whether the machine, engine or cluster is at fault, and not the task or the request.
    pub fn is_environment(&self) -> bool {
        !matches!(
            self,
            Self::MovedImage { .. }
                | Self::BadArchive { .. }
                | Self::Setup { .. }
                | Self::Content { .. }
                | Self::Layer(_)
                | Self::Refused { .. }
                | Self::Service { .. }
                | Self::BadRequest { .. }
        )
    }

    /// For `map_err`: names what was being done.
    pub(crate) fn during<E: Into<Cause>>(action: impl Into<String>) -> impl FnOnce(E) -> Self {
        move |source| Self::Environment { action: action.into(), source: source.into() }
    }

    pub(crate) fn unsupported(kind: Kind, action: impl Into<String>) -> Self {
        Self::Unsupported { kind, action: action.into() }
    }
}
