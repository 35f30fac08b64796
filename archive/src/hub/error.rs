use std::io;
use std::path::{Path, PathBuf};

use benchproof_rules::AttestationError;
use reqwest::StatusCode;

use super::wire::{Code, Problem};
use crate::{ArchiveError, Rejection};

pub type Result<T, E = HubError> = std::result::Result<T, E>;

/// No proxy is taken to hang up on a body this small for its size.
const SMALL_BODY_BYTES: usize = 256 << 10;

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
    #[error(
        "a proxy in front of {url} refuses the request ({status}); the hub's operator can change that"
    )]
    Blocked { url: String, status: StatusCode },
    #[error("the hub redirects to {to}; if you trust that address, log in to it")]
    Moved { to: String },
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

    /// Whether the same record can be logged once the operator has upgraded the log.
    pub fn awaits_upgrade(&self) -> bool {
        self.code() == Some(Code::NeedsUpgrade)
    }

    /// Whether a smaller request may get through. A proxy may hang up before its 413 is read.
    pub(super) fn may_be_for_size(&self, body_bytes: usize) -> bool {
        match self {
            Self::Blocked { status, .. } => *status == StatusCode::PAYLOAD_TOO_LARGE,
            Self::Unreachable { .. } => body_bytes > SMALL_BODY_BYTES,
            _ => self.code() == Some(Code::TooLarge),
        }
    }

    pub(super) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }
}
