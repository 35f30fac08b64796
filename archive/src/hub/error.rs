use std::io;
use std::path::{Path, PathBuf};

use benchproof_rules::AttestationError;

use super::wire::{Code, Problem};
use crate::{ArchiveError, Rejection};

pub type Result<T, E = HubError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum HubError {
    #[error("{text:?} is not a hub's address, such as https://bench.example.org")]
    BadUrl { text: String },
    #[error("cannot reach the hub at {url}")]
    Unreachable { url: String, source: Box<dyn std::error::Error + Send + Sync> },
    #[error("the hub refuses it ({}): {}", .0.code, .0.detail)]
    Refused(Problem),
    #[error("{url} answers with status {status}, and not as a hub does")]
    NotAHub { url: String, status: u16 },
    #[error("what the hub sent does not hold under the pinned log key")]
    Untrue(#[source] benchproof_signer::Error),
    #[error("the hub's answer is wrong: {0}")]
    WrongAnswer(&'static str),
    #[error("only a grader's key can ask for that, and you have no key")]
    NoKey,
    #[error("cannot {action} {}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("cannot encode the request")]
    Encode(#[from] serde_json::Error),
    #[error(transparent)]
    Attestation(#[from] AttestationError),
    #[error(transparent)]
    Bundle(#[from] Rejection),
    #[error(transparent)]
    Archive(#[from] ArchiveError),
    #[error(transparent)]
    Log(#[from] benchproof_signer::Error),
    #[error(transparent)]
    Store(#[from] benchproof_objects::Error),
}

impl HubError {
    pub fn code(&self) -> Option<Code> {
        match self {
            Self::Refused(problem) => Some(problem.code),
            _ => None,
        }
    }

    /// Whether the same request may well succeed later.
    pub fn is_passing(&self) -> bool {
        match self {
            Self::Unreachable { .. } | Self::NotAHub { .. } => true,
            Self::Refused(problem) => problem.code.is_passing(),
            _ => false,
        }
    }

    pub(super) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }
}
