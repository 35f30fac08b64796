//! Writes a signed bundle where the user wants it.

use std::path::{Path, PathBuf};

use benchproof_rules::Label;
use benchproof_rules::records::{Ending, Observed, Redaction, SubmissionId, Tokens};
use benchproof_store::durable;
use serde::Serialize;

use super::error::{Error, Result};
use crate::Sealed;

#[derive(Clone, Debug, Serialize)]
pub struct WrittenBundle {
    pub id: SubmissionId,
    pub bundle: PathBuf,
    /// The id of the run's folder, if it has one.
    pub run: Option<String>,
    pub task: Label,
    pub ending: Ending,
    pub drifted: bool,
    pub observed: Observed,
    pub tokens: Option<Tokens>,
    pub usage_complete: Option<bool>,
    pub redactions: Vec<Redaction>,
    #[serde(skip)]
    pub artifact_bytes: usize,
}

impl WrittenBundle {
    pub fn write(sealed: Sealed, path: &Path, run: Option<String>) -> Result<Self> {
        let Sealed { id, submission, bundle, artifacts } = sealed;
        durable::write(path, &bundle.to_bytes()?)?;
        Ok(Self {
            id,
            bundle: path.to_owned(),
            run,
            task: submission.task,
            ending: submission.ending,
            drifted: submission.drifted,
            observed: submission.observed,
            tokens: submission.usage.map(|usage| usage.total),
            usage_complete: submission.usage.map(|usage| usage.complete),
            redactions: submission.redactions,
            artifact_bytes: artifacts.regular_files().map(|(_, bytes)| bytes.len()).sum(),
        })
    }
}

/// Fails now, and not after a model has been paid, if a file cannot be written there.
pub fn writable(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let Some(folder) = path.parent().filter(|_| !path.is_dir()) else {
        return Err(Error::IsFolder { path });
    };
    durable::create_folder(folder)?;
    durable::stage(folder)?;
    Ok(path)
}
