use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use benchproof_evidence::records::Body;
use benchproof_ledger::{Archive, ArchiveError, Logged, Upload};
use benchproof_store::Bundle;
use serde_json::json;

use crate::context::{Context, now};
use crate::failure::{About, Failure, Result};

/// Put signed bundles into the store's log
///
/// All of them enter, or none. Pushing a bundle again gives the entry that it already has.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Bundles from `run` or `seal`
    #[arg(required = true, value_name = "FILE")]
    pub(super) files: Vec<PathBuf>,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let mut archive = context.archive()?;
    let read = |path: &PathBuf| read(context, &archive, path).about(path.display());
    let uploads = args.files.iter().map(read).collect::<Result<Vec<_>>>()?;
    let logged = archive.append_all(uploads, now()).map_err(|error| match &error {
        ArchiveError::Rejected { position, .. } => {
            let path = args.files[*position].display();
            Failure::from(error).about(path)
        }
        _ => error.into(),
    })?;

    let (mut json, mut text) = (Vec::new(), Vec::new());
    for (path, Logged { id, index, new }) in args.files.iter().zip(logged) {
        warn_if_no_sample(context, &archive, path, id);
        let receipt = archive.log().receipt(index)?;
        json.push(json!({"id": id, "index": index, "new": new, "receipt": receipt}));
        let is = if new { "is" } else { "was already" };
        text.push(format!("{}: {id} {is} entry {index}", path.display()));
    }
    context.ui.result(&json, || text.join("\n"))
}

fn read(context: &Context, archive: &Archive, path: &Path) -> Result<Upload> {
    let mut upload = Upload::from_bundle(Bundle::read(BufReader::new(File::open(path)?))?)?;
    // `run` and `seal` need no store, so they may not have known that the tests are withheld.
    if let Body::Submission(submission) = &upload.entry.record.body
        && archive.ledger().must_withhold(submission)
        && let Ok(key) = context.key()
        && key.public() == upload.entry.record.signer
    {
        upload = upload.withholding(&key)?;
    }
    Ok(upload)
}

fn warn_if_no_sample(context: &Context, archive: &Archive, path: &Path, id: benchproof_store::Id) {
    let ledger = archive.ledger();
    let Some(attempt) = ledger.attempt(id) else { return };
    let reason = match ledger.trials_of(attempt).next() {
        _ if attempt.ending.is_invalid() => format!("it is invalid ({})", attempt.ending),
        None => "its task has been retired, or has a new statement".to_owned(),
        Some(trial) if !trial.comparable => {
            "it is not comparable: its task, image or limits were not the benchmark's".to_owned()
        }
        Some(_) => return,
    };
    context.ui.warn(format!("{} is logged, but will not count: {reason}", path.display()));
}
