use benchproof_archive::ArchiveError;
use benchproof_objects::Id;

use crate::words::timestamp;

pub(crate) type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the log starts at {}", timestamp(*start))]
    BeforeTheLog { start: u64 },
    #[error("no current run links to {id}")]
    Unlinked { id: Id },
    #[error("the node {id} is not a JSON object")]
    NotAnObject { id: Id, source: serde_json::Error },
    #[error("cannot write the table as CSV")]
    Csv(#[from] csv::Error),
    #[error("cannot write the table as JSON Lines")]
    JsonLines(#[source] serde_json::Error),
    #[error(transparent)]
    Archive(#[from] ArchiveError),
    #[error(transparent)]
    Store(#[from] benchproof_objects::Error),
}
