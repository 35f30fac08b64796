use std::io;
use std::path::{Path, PathBuf};

use crate::{Id, NodeError};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an object or a store could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot {action} {}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("{text:?} is not an id: an id has 64 lower-case hex digits")]
    #[non_exhaustive]
    BadId { text: String },
    #[error("object {id} is missing")]
    Missing { id: Id },
    #[error("object {id} is not a valid node")]
    BadNode { id: Id, source: NodeError },
    #[error("cannot encode a {kind} node")]
    #[non_exhaustive]
    Encode { kind: &'static str, source: NodeError },
    #[error("the path {path:?} is refused: {reason}")]
    BadPath { path: String, reason: &'static str },
    #[error("{what} is past the limit of {limit} {unit}")]
    PastLimit { what: String, limit: u64, unit: &'static str },
    #[error("cannot read or write the tar archive")]
    #[doc(hidden)]
    Tar { source: io::Error },
    #[error("the system gave no random bytes: {0}")]
    #[doc(hidden)]
    Random(getrandom::Error),
    #[error("{} is not a benchproof store", path.display())]
    NotAStore { path: PathBuf },
    #[error("the store {} has format {version}; upgrade benchproof", path.display())]
    NewerStore { path: PathBuf, version: u64 },
    #[error("{} is a store already", path.display())]
    StoreExists { path: PathBuf },
    #[error("the folder {} is not empty", path.display())]
    NotEmpty { path: PathBuf },
    #[error("cannot use the index {}", path.display())]
    Index { path: PathBuf, source: Box<dyn std::error::Error + Send + Sync> },
    #[error("object {id} is damaged in {}", path.display())]
    Damaged { id: Id, path: PathBuf },
    #[error("{} is not a sound pack: {reason}", path.display())]
    BadPack { path: PathBuf, reason: &'static str },
    #[error("object {id} was removed from this store, and is refused")]
    Removed { id: Id },
    #[error("{prefix:?} is not pinned")]
    #[doc(hidden)]
    NotPinned { prefix: String },
    #[error("cannot fetch object {id} from {from}")]
    #[doc(hidden)]
    Fetch { id: Id, from: String, source: Box<dyn std::error::Error + Send + Sync> },
    #[error("cannot write out object {id}")]
    Output { id: Id, source: io::Error },
    #[error("{prefix:?} is not the start of an id: give 1 to 64 hex digits")]
    BadPrefix { prefix: String },
    #[error("no object's id starts with {prefix}")]
    UnknownPrefix { prefix: String },
    #[error("{prefix} is ambiguous: it starts {}", listed(candidates))]
    AmbiguousPrefix { prefix: String, candidates: Vec<Id> },
    #[error("cannot {action} the bundle as tar + zstd")]
    #[doc(hidden)]
    BundleIo { action: &'static str, source: io::Error },
    #[error("the bundle's member {member:?} is refused: {reason}")]
    #[doc(hidden)]
    BadMember { member: String, reason: &'static str },
    #[error(transparent)]
    #[doc(hidden)]
    BadLayer(Box<dyn std::error::Error + Send + Sync>),
    #[error("the bundle's bundle.json is not valid")]
    #[doc(hidden)]
    BadManifest { source: NodeError },
}

fn listed(ids: &[Id]) -> String {
    ids.iter().map(Id::to_string).collect::<Vec<_>>().join(" and ")
}

impl Error {
    /// For `map_err`: names the operation and the file.
    #[doc(hidden)]
    pub fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }

    #[doc(hidden)]
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Io { source, .. } if source.kind() == io::ErrorKind::NotFound)
    }
}
