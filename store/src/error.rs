use std::io;
use std::path::{Path, PathBuf};

use crate::{Id, NodeError};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot {action} {}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("{text:?} is not an id: an id has 64 lower-case hex digits")]
    BadId { text: String },
    #[error("object {id} is missing")]
    Missing { id: Id },
    #[error("object {id} is not a valid node")]
    BadNode { id: Id, source: NodeError },
    #[error("cannot encode a {kind} node")]
    Encode { kind: &'static str, source: NodeError },
    #[error("the path {path:?} is refused: {reason}")]
    BadPath { path: String, reason: &'static str },
    #[error("{what} is past the limit of {limit} {unit}")]
    PastLimit { what: String, limit: u64, unit: &'static str },
    #[error("cannot read or write the tar archive")]
    Tar { source: io::Error },
    #[error("the system gave no random bytes: {0}")]
    Random(getrandom::Error),
}

impl Error {
    /// For `map_err`: names the operation and the file.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }
}
