use benchproof_archive::ArchiveError;
use benchproof_objects::Id;
use benchproof_rules::records::Kind;
use benchproof_rules::{AttestationError, Label, Refusal};
use benchproof_signer::PublicKey;

use crate::words::timestamp;

pub(crate) type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the log starts at {}", timestamp(*start))]
    BeforeTheLog { start: u64 },
    #[error("no row of the board is named {0:?}")]
    NoSuchRow(String),
    #[error("no run on the board is of the task {0}")]
    NoSuchTask(Label),
    #[error("the pattern is not a regular expression")]
    Pattern(#[from] regex::Error),
    #[error("no current run links to {id}")]
    Unlinked { id: Id },
    #[error("the node {id} is not a JSON object")]
    NotAnObject { id: Id, source: serde_json::Error },
    #[error("{} is not a submission: its kind is {kind}", id.short())]
    NotASubmission { id: Id, kind: Kind },
    #[error("no key in the log has the fingerprint {0}")]
    UnknownFingerprint(String),
    #[error("{0} is too short: give at least eight characters after `SHA256:`")]
    ShortFingerprint(String),
    #[error("several keys have a fingerprint that starts so, such as {} and {}", .0[0], .0[1])]
    AmbiguousFingerprint([PublicKey; 2]),
    #[error(transparent)]
    Refused(Refusal),
    #[error(transparent)]
    Signing(#[from] AttestationError),
    #[error("cannot write the table as CSV")]
    Csv(#[from] csv::Error),
    #[error("cannot write the table as JSON Lines")]
    JsonLines(#[source] serde_json::Error),
    #[error(transparent)]
    Archive(#[from] ArchiveError),
    #[error(transparent)]
    Store(#[from] benchproof_objects::Error),
}
