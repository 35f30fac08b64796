use std::io;
use std::path::PathBuf;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an audit could not be made. A check that fails is a [`Failure`](crate::Failure) instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot {action} {file}")]
    #[non_exhaustive]
    Io { action: &'static str, file: String, source: io::Error },
    /// A check failed, and this file is at fault.
    #[error("{file} fails its check")]
    #[doc(hidden)]
    BadFile { file: String, source: Flaw },
    #[error("{} is not a store, a public copy or a bundle", path.display())]
    #[non_exhaustive]
    NotATarget { path: PathBuf },
    #[error("{} proves no conflict", path.display())]
    #[doc(hidden)]
    NoProof { path: PathBuf, source: benchproof_signer::Error },
    #[error("cannot check entry {index}")]
    #[non_exhaustive]
    Unreadable { index: u64, source: Box<dyn std::error::Error + Send + Sync> },
    #[error(transparent)]
    #[doc(hidden)]
    Signer(#[from] benchproof_signer::Error),
    #[error(transparent)]
    Store(#[from] benchproof_objects::Error),
}

/// What is wrong with a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Flaw {
    #[error("it is missing")]
    Missing,
    #[error("it has {found} bytes, where {expected} belong")]
    #[non_exhaustive]
    WrongSize { expected: u64, found: u64 },
    #[error("it is past the limit of {limit} bytes")]
    TooLarge { limit: u64 },
    #[error("its bytes have changed")]
    Changed,
    #[error("it does not belong to the checkpoint")]
    NotOfCheckpoint,
    #[error("it lacks the receipts that would show its records to be in one log")]
    NoReceipt,
    #[error(transparent)]
    Node(#[from] benchproof_objects::NodeError),
    #[error(transparent)]
    #[doc(hidden)]
    Signer(#[from] benchproof_signer::Error),
    #[error(transparent)]
    Store(#[from] benchproof_objects::Error),
}

impl Error {
    /// For `map_err`: names the operation and the file.
    #[doc(hidden)]
    pub fn io(action: &'static str, file: impl ToString) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, file: file.to_string(), source }
    }

    /// For `map_err`: names the file that is at fault.
    #[doc(hidden)]
    pub fn bad<F: Into<Flaw>>(file: impl ToString) -> impl FnOnce(F) -> Self {
        move |flaw| Self::BadFile { file: file.to_string(), source: flaw.into() }
    }
}
