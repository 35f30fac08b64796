use std::io;
use std::path::PathBuf;

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{} is not empty", dir.display())]
    NotEmpty { dir: PathBuf },
    #[error("{}", dir.display())]
    Folder { dir: PathBuf, source: io::Error },
    #[error("cannot run this program again")]
    Start(#[source] io::Error),
    #[error("`benchproof {command}` failed:\n{printed}")]
    Failed { command: String, code: Option<i32>, printed: String },
    /// The product did not do what the demo is there to show.
    #[error("{0}")]
    Unexpected(String),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Files(#[from] benchproof_objects::Error),
    #[error(transparent)]
    Task(#[from] benchproof_rules::task::TaskError),
}
