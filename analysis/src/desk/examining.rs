//! All that a reviewer needs to decide on one submission.

use std::fmt;

use benchproof_archive::{Archive, ArchiveError};
use benchproof_objects::Files;
use benchproof_rules::records::{Body, Decision, FlagCode, SubmissionId};
use serde::Serialize;

use super::queue::ListedRun;
use crate::error::{Error, Result};
use crate::explain::{fetched_files, seen_by};
use crate::keys::{Named, reason_of};
use crate::layers::{ShownLayer, layers_of};

/// Of all the artifacts' text together. A file that does not fit is only named.
const MAX_BYTES_SHOWN: usize = 4 << 20;

#[derive(Serialize)]
pub struct Examination<'a> {
    submission: SubmissionId,
    volunteer: Named,
    /// One for each current task that it is a run of.
    pub runs: Vec<ListedRun<'a>>,
    flags: Vec<RaisedFlag>,
    /// The review that voids it, or else its own.
    review: Option<StandingReview>,
    artifacts: Vec<Artifact>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    layers: Vec<ShownLayer>,
    /// Why the artifacts cannot be shown.
    unavailable: Option<String>,
}

#[derive(Serialize)]
struct RaisedFlag {
    code: FlagCode,
    index: u64,
    seen: Option<String>,
    /// Why what it saw cannot be shown.
    unavailable: Option<String>,
}

#[derive(Serialize)]
struct StandingReview {
    index: u64,
    decision: Decision,
    reason: Option<String>,
}

#[derive(Serialize)]
struct Artifact {
    path: String,
    size: usize,
    /// `None` if it is too large.
    text: Option<String>,
}

pub fn examine(archive: &Archive, index: u64) -> Result<Examination<'_>> {
    let (ledger, policy) = (archive.ledger(), archive.ledger().policy());
    let Some(submission) = ledger.submission_at(index) else {
        return Err(not_a_submission(archive, index)?);
    };
    let mut flags = Vec::new();
    for (index, code) in ledger.flags(submission) {
        let Body::Flag(flag) = archive.entry(index)?.record.body else { continue };
        let (seen, unavailable) = match fetched_files(archive, flag.details) {
            Ok(details) => (seen_by(code, &details), None),
            Err(why) => (None, Some(why)),
        };
        flags.push(RaisedFlag { code, index, seen, unavailable });
    }
    let mut review = None;
    if let Some(index) = ledger.voided_by(index).or(ledger.decision(index).map(|(at, _)| at))
        && let Body::Review(body) = archive.entry(index)?.record.body
    {
        let reason = reason_of(archive, index)?;
        review = Some(StandingReview { index, decision: body.decision, reason });
    }
    let files = fetched_files(archive, submission.artifacts);
    let layers = layers_of(archive, submission).map_err(|error| error.to_string());
    Ok(Examination {
        submission: submission.id,
        volunteer: Named::of(ledger, submission.volunteer),
        runs: ledger.runs_of(submission).map(|run| ListedRun::of(ledger, &run, &policy)).collect(),
        flags,
        review,
        artifacts: files.as_ref().map(artifacts).unwrap_or_default(),
        unavailable: files.err().or(layers.as_ref().err().cloned()),
        layers: layers.unwrap_or_default(),
    })
}

pub(super) fn not_a_submission(
    archive: &Archive,
    index: u64,
) -> std::result::Result<Error, ArchiveError> {
    let entry = archive.entry(index)?;
    Ok(Error::NotASubmission { id: entry.id, kind: entry.record.body.kind() })
}

/// Bytes that are not UTF-8 are replaced, or one of them would hide a patch from its reviewer.
fn artifacts(files: &Files) -> Vec<Artifact> {
    let mut room = MAX_BYTES_SHOWN;
    let shown = files.regular_files().map(|(path, bytes)| {
        let text = room.checked_sub(bytes.len()).map(|left| {
            room = left;
            String::from_utf8_lossy(bytes).into_owned()
        });
        Artifact { path: path.to_string(), size: bytes.len(), text }
    });
    shown.collect()
}

/// All but its runs. The volunteer's own text comes last, so that it cannot pass for the rest.
impl fmt::Display for Examination<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for RaisedFlag { code, seen, unavailable, .. } in &self.flags {
            let says = seen.as_deref().or(unavailable.as_deref()).unwrap_or("it gives no details");
            writeln!(f, "Flag {code}: {}", says.replace('\n', "\n  "))?;
        }
        if self.flags.is_empty() {
            writeln!(f, "It has no flags.")?;
        }
        if let Some(StandingReview { index, decision, reason }) = &self.review {
            let reason = reason.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
            writeln!(f, "Review: {decision} (entry {index}){reason}")?;
        }
        match &self.unavailable {
            Some(why) => writeln!(f, "\nIts artifacts cannot be shown: {why}")?,
            None if self.artifacts.is_empty() && self.layers.is_empty() => {
                writeln!(f, "\nIt has no artifacts.")?
            }
            None => {}
        }
        for Artifact { path, size, text } in &self.artifacts {
            let text = text.as_deref().unwrap_or("It is too large to show.");
            writeln!(f, "\n==> {path} ({size} bytes)\n{}", text.trim_end())?;
        }
        self.layers.iter().try_for_each(|layer| layer.fmt(f))
    }
}
