//! Writes a signed bundle where the user wants it.

use std::path::{Path, PathBuf};

use benchproof_objects::Source;
use benchproof_rules::Label;
use benchproof_rules::records::{Ending, Observed, Redaction, SubmissionId, Tokens};
use benchproof_store::{durable, write_bundle};
use serde::Serialize;

use super::error::{Error, Result};
use super::host::Host;
use super::notice::Notice;
use crate::runs::read_submission;
use crate::{Runs, Sealed};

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
        let Sealed { id, submission, bundle, artifacts, layer_bytes, .. } = sealed;
        write_bundle(path, &bundle)?;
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
            artifact_bytes: artifacts.regular_files().map(|(_, bytes)| bytes.len()).sum::<usize>()
                + layer_bytes as usize,
        })
    }
}

/// Gives another name to a bundle at `path` that may be the only copy of a paid run.
pub(super) fn set_aside_unsent(host: &dyn Host, path: &Path) -> Result<()> {
    let Some((id, submission, bundle)) = read_submission(path) else { return Ok(()) };
    let is_free = bundle
        .objects
        .node(submission.agent)
        .is_ok_and(|it| ["nop", "oracle"].contains(&&*it.name));
    let is_logged =
        || host.archive().ok().flatten().is_some_and(|it| it.ledger().submission(id).is_some());
    if is_free
        || submission.ending.is_invalid()
        || Runs::of(host.machine()).has_receipt(id)?
        || is_logged()
    {
        return Ok(());
    }
    let aside = path.with_extension(format!("{}.bundle", id.short()));
    std::fs::rename(path, &aside)?;
    host.notify(Notice::SetAside(&aside));
    Ok(())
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
