use std::path::{Path, PathBuf};

use crate::BadLabel;
use crate::reports::{EdgesError, ListsError};

#[derive(Debug, thiserror::Error)]
#[error("cannot read the task {}", folder.display())]
pub struct TaskError {
    pub folder: PathBuf,
    #[source]
    pub problem: Box<Problem>,
}

impl TaskError {
    pub fn at(folder: &Path, problem: Problem) -> Self {
        Self { folder: folder.to_owned(), problem: Box::new(problem) }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error(transparent)]
    Files(#[from] benchproof_objects::Error),
    #[error("it cannot be listed")]
    Listing(#[source] std::io::Error),
    #[error("it holds no task.toml, and nor does any folder below it")]
    NoTasks,
    #[error("{file} is missing, or is not a regular file")]
    Missing { file: &'static str },
    #[error("{file} is past the limit of {limit} bytes")]
    TooLarge { file: &'static str, limit: usize },
    #[error("with its symlinks followed, it is past the limit of {limit} bytes")]
    LinksTooLarge { limit: u64 },
    #[error("{file} is not UTF-8 text")]
    NotText { file: &'static str },
    #[error("{file} is empty")]
    Empty { file: &'static str },
    #[error("task.toml is not valid")]
    Toml(#[from] Box<toml::de::Error>),
    #[error("task.toml: {key} must {must}")]
    BadSetting { key: String, must: &'static str },
    #[error("the symlink {path:?} leaves the task's folder, for {target:?}")]
    Escapes { path: String, target: String },
    #[error(transparent)]
    Name(#[from] BadLabel),
    #[error("tests/config.json is not valid")]
    Lists(#[from] ListsError),
    #[error("tests/answer_key.json is not valid")]
    AnswerKey(#[from] EdgesError),
    #[error("its Nix archive cannot be made")]
    Archive(#[source] std::io::Error),
}
