use benchproof_evidence::AttestationError;
use benchproof_store::Id;

use crate::Refusal;

/// Why one upload did not enter. The others of its batch are not affected.
#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Attestation(#[from] AttestationError),
    #[error("its objects are not complete")]
    Incomplete(#[from] benchproof_store::Error),
    #[error("its artifacts or evidence cannot be read")]
    Unreadable(#[source] benchproof_store::Error),
    #[error("it holds the blob {0}, which has been removed from this log")]
    Removed(Id),
    #[error("it holds {0} attestations, and only one can be pushed")]
    NotOneRecord(usize),
}

#[derive(Debug, thiserror::Error)]
pub enum ArchiveError {
    /// `position` counts within the batch.
    #[error("the {kind} is refused")]
    Rejected { position: usize, kind: benchproof_evidence::records::Kind, source: Rejection },
    #[error("entry {index} of this store's log cannot be read")]
    BadEntry { index: u64, source: Rejection },
    #[error("this store is a copy, without the log's key, so nothing can be added to its log")]
    ReadOnly,
    #[error("{id} is a node or an attestation that the log needs; only blobs can be removed")]
    NotABlob { id: Id },
    #[error("the log has {size} entries, not {asked}")]
    PastTheEnd { asked: u64, size: u64 },
    #[error("cannot work through the hub")]
    Upstream(#[source] super::UpstreamError),
    #[error(transparent)]
    Sign(#[from] AttestationError),
    #[error(transparent)]
    Log(#[from] benchproof_signer::Error),
    #[error(transparent)]
    Store(#[from] benchproof_store::Error),
}
