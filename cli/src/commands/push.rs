use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use benchproof_archive::hub::wire::{Code, Pushed};
use benchproof_archive::{Archive, ArchiveError, Logged, Upload};
use benchproof_objects::{Bundle, Id};
use benchproof_rules::records::{Body, SubmissionId};
use benchproof_runner::Runs;
use serde_json::json;

use crate::context::{Context, now};
use crate::failure::{About, Failure, Result};
use crate::running::machine;
use crate::session::{Session, unsent};

const UNCLAIMED: &str = "it answers no claim, and the benchmark requires one";
const UNLIKE: &str = "its task, image, limits or agent version were not the benchmark's";

/// Put signed bundles into the store's log, or send them to the hub that you are logged in to
///
/// A store takes all of them or none; a hub takes each by itself.
/// Pushing a bundle again gives the entry that it already has.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Bundles from `run` or `seal`
    #[arg(required = true, value_name = "FILE")]
    pub(super) files: Vec<PathBuf>,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    if let Some(session) = context.session()? {
        return to_hub(context, &session, &args.files);
    }
    let mut archive = context.archive()?;
    let read = |path: &PathBuf| read(context, &archive, path).about(path.display());
    let (runs, uploads): (Vec<Id>, _) = args.files.iter().map(read).collect::<Result<_>>()?;
    let logged = archive.append_all(uploads, now()).map_err(|error| match &error {
        ArchiveError::Rejected { position, .. } => {
            let path = args.files[*position].display();
            Failure::from(error).about(path)
        }
        _ => error.into(),
    })?;

    runs.into_iter().for_each(|id| note_receipt(context, id));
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

fn to_hub(context: &Context, session: &Session, files: &[PathBuf]) -> Result {
    let read = |path: &PathBuf| read_bundle(context, path).about(path.display());
    let uploads = files.iter().map(read).collect::<Result<Vec<_>>>()?;
    session.retry(context)?;
    let (mut json, mut text, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    for (path, upload) in files.iter().zip(uploads) {
        match send(context, session, upload).about(path.display()) {
            Ok(pushed) => {
                let is = if pushed.new { "is" } else { "was already" };
                text.push(format!("{}: {} {is} entry {}", path.display(), pushed.id, pushed.index));
                json.push(pushed);
            }
            Err(failure) => failures.push(failure),
        }
    }
    if !json.is_empty() {
        context.ui.result(&json, || text.join("\n"))?;
    }
    context.ui.end_with(failures)
}

fn send(context: &Context, session: &Session, upload: Upload) -> Result<Pushed> {
    let own_key = context.key().ok().filter(|key| key.public() == upload.entry.record.signer);
    let (id, signer) = (upload.entry.id, upload.entry.record.signer);
    let sent = match (session.send(&upload), own_key) {
        (Err(error), Some(key)) if error.code() == Some(Code::MustWithhold) => {
            session.outbox.forget(upload.entry.id)?;
            session.send(&upload.withholding(&key)?)
        }
        (sent, _) => sent,
    };
    let pushed = sent.map_err(unsent)?;
    note_receipt(context, id);
    let mut latest = session.hub.results(signer, 1).into_iter().flat_map(|it| it.submissions);
    if latest.any(|it| it.id.id() == pushed.id && it.standing == "not_comparable") {
        let causes = format!("{UNCLAIMED}, or {UNLIKE}");
        context.ui.warn(format!("{} is logged, but will not count: {causes}", pushed.id.short()));
    }
    Ok(pushed)
}

/// If this fails, the run's folder is only kept for longer.
fn note_receipt(context: &Context, id: Id) {
    if let Ok(machine) = machine(context) {
        drop(Runs::of(&machine).after_receipt(SubmissionId::new(id)));
    }
}

fn read_bundle(context: &Context, path: &Path) -> Result<Upload> {
    let bundle = Bundle::read(BufReader::new(File::open(path)?))?;
    if let Ok(machine) = machine(context) {
        Runs::of(&machine).before_upload(&bundle)?;
    }
    Ok(Upload::from_bundle(bundle)?)
}

/// With the id that it has in the bundle, which withholding changes.
fn read(context: &Context, archive: &Archive, path: &Path) -> Result<(Id, Upload)> {
    let mut upload = read_bundle(context, path)?;
    let id = upload.entry.id;
    // `run` and `seal` need no store, so they may not have known that the tests are withheld.
    if let Body::Submission(submission) = &upload.entry.record.body
        && archive.ledger().must_withhold(submission)
        && let Ok(key) = context.key()
        && key.public() == upload.entry.record.signer
    {
        upload = upload.withholding(&key)?;
    }
    Ok((id, upload))
}

fn warn_if_no_sample(context: &Context, archive: &Archive, path: &Path, id: Id) {
    let ledger = archive.ledger();
    let Some(submission) = ledger.submission(SubmissionId::new(id)) else { return };
    let reason = match ledger.runs_of(submission).next() {
        _ if submission.ending.is_invalid() => format!("it is invalid ({})", submission.ending),
        None => "its task has been retired, or has a new statement".to_owned(),
        Some(run) if run.comparable => return,
        Some(run) if run.benchmark.claims_required && ledger.claim_of(submission).is_none() => {
            format!("it is not comparable: {UNCLAIMED}")
        }
        Some(_) => format!("it is not comparable: {UNLIKE}"),
    };
    context.ui.warn(format!("{} is logged, but will not count: {reason}", path.display()));
}
