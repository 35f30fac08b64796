use std::io;
use std::path::{Path, PathBuf};

use benchproof_verifier::Flaw;

use crate::{ArchiveError, Rejection};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("that is no place for a public copy: {reason}")]
    BadLocation { reason: &'static str },
    #[error("a web server is only read from; publish to the folder or the bucket that it serves")]
    ReadOnly,
    #[error("writing to S3 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")]
    NoCredentials,
    #[error("the S3 settings are not valid")]
    S3Settings(#[source] object_store::Error),
    #[error("cannot start a network client")]
    Client(#[source] io::Error),
    #[error("cannot {action} {}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("{} is not valid", path.display())]
    BadSettings { path: PathBuf, source: serde_json::Error },
    #[error("there is no public copy there, as it has no `checkpoint`")]
    NoCopy,
    #[error("its checkpoint is not signed as this store's trust demands")]
    Untrusted(#[source] benchproof_signer::Error),
    #[error("its log is a fork of this store's, so nothing was accepted; the proof is in {}", proof.display())]
    Fork { proof: PathBuf },
    #[error("entry {index} does not hold, so nothing was accepted")]
    BadEntry { index: u64, source: Rejection },
    #[error("it lacks what its entries link to, so nothing was accepted")]
    Incomplete(#[source] benchproof_objects::Error),
    #[error("this store's log grew meanwhile; try again")]
    Overtaken,
    /// Not transparent, so that the cause stays in the chain.
    #[error("cannot use the public copy")]
    Copy(#[from] benchproof_verifier::Error),
    #[error("cannot use the store")]
    Archive(#[from] ArchiveError),
    #[error("cannot use the store")]
    Store(#[from] benchproof_objects::Error),
    #[error("cannot use the log")]
    Log(#[from] benchproof_signer::Error),
}

impl Error {
    /// Whether the copy failed a check.
    pub fn is_failed_check(&self) -> bool {
        matches!(
            self,
            Self::Untrusted(_) | Self::Fork { .. } | Self::BadEntry { .. } | Self::Incomplete(_)
        )
    }

    pub(super) fn io(
        action: &'static str,
        path: impl AsRef<Path>,
    ) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.as_ref().to_owned(), source }
    }

    /// For `map_err`: names the copy's file that is at fault.
    pub(super) fn bad<F: Into<Flaw>>(file: impl ToString) -> impl FnOnce(F) -> Self {
        move |flaw| {
            benchproof_verifier::Error::BadFile { file: file.to_string(), source: flaw.into() }
                .into()
        }
    }
}
