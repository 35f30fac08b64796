use std::fmt;

use benchproof_objects::{Id, RelativePath};
use benchproof_rules::{AttestationError, EntryError, Refusal};

/// Why one upload did not enter. The others of its batch are not affected.
#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Attestation(#[from] AttestationError),
    #[error("its objects are not complete")]
    Incomplete(#[from] benchproof_objects::Error),
    #[error("its artifacts or evidence cannot be read")]
    Unreadable(#[source] benchproof_objects::Error),
    #[error("it holds the blob {0}, which has been removed from this log")]
    Removed(Id),
    #[error("it holds {0} attestations, and only one can be pushed")]
    NotOneRecord(usize),
    #[error("{0} appears to contain secrets")]
    Secret(SecretPlace),
}

/// Where a credential was found. It never repeats the credential.
#[derive(Debug)]
pub enum SecretPlace {
    Record,
    FileName,
    File(RelativePath),
}

impl fmt::Display for SecretPlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Record => "the record",
            Self::FileName => "a file's name",
            Self::File(path) => path.as_str(),
        })
    }
}

impl From<EntryError> for Rejection {
    fn from(error: EntryError) -> Self {
        match error {
            EntryError::Refused(refusal) => Self::Refused(refusal),
            EntryError::Attestation(error) => Self::Attestation(error),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ArchiveError {
    #[error("cannot use the store's images")]
    Images(#[from] benchproof_images::Error),
    /// `position` counts within the batch.
    #[error("the {kind} is refused")]
    Rejected { position: usize, kind: benchproof_rules::records::Kind, source: Rejection },
    #[error("entry {index} of this store's log cannot be read")]
    BadEntry { index: u64, source: Rejection },
    #[error("this store is a copy, without the log's key, so nothing can be added to its log")]
    ReadOnly,
    #[error("{id} is a node or an attestation that the log needs; only blobs can be removed")]
    NotABlob { id: Id },
    #[error("the log has {size} entries, not {asked}")]
    PastTheEnd { asked: u64, size: u64 },
    #[error("{id} is not a record in this log")]
    NotLogged { id: Id },
    #[error("{id} is not a graded submission of a current task, nor one of its grades")]
    NoResult { id: Id },
    #[error("cannot work through the hub")]
    Upstream(#[source] crate::UpstreamError),
    #[error(transparent)]
    Sign(#[from] AttestationError),
    #[error(transparent)]
    Log(#[from] benchproof_signer::Error),
    #[error(transparent)]
    Store(#[from] benchproof_objects::Error),
}
