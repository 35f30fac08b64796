use benchproof_ledger::Archive;
use benchproof_remote::mirror::Location;
use benchproof_store::{Id, Store};
use benchproof_verifier::copy::{Publication, Published, WriteFiles, check_extends};
use serde_json::json;

use crate::context::{Context, now};
use crate::failure::{About, Failure, Result};
use crate::ui::count;

/// Sign the board, and write the public copy as static files
///
/// Only what is new is written. A clone publishes what it has pulled, and signs nothing.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A folder, or s3://BUCKET/PATH with the usual AWS_* variables
    target: Location,
    /// Write every file again, to mend a damaged copy
    #[arg(long)]
    rewrite: bool,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let mut archive = context.archive()?;
    let name = &args.target;
    if matches!(name, Location::Folder(path) if Store::open(path).is_ok()) {
        return Err(Failure::input(format!("{name} is a store; publish to a folder of its own")));
    }
    let target = name.open_for_publishing().about(name)?;
    let (board, done) = publish(context, &mut archive, &*target, args.rewrite).about(name)?;

    let (size, trust) = (archive.log().size(), archive.log().verifier_key());
    let json = json!({
        "board": board, "log_size": size, "trust": trust,
        "files_written": done.files_written, "bytes_written": done.bytes_written,
        "files_deleted": done.files_deleted,
    });
    context.ui.result(&json, || {
        let (entries, files) = (count(size, "entry"), count(done.files_written, "file"));
        let bytes = indicatif::DecimalBytes(done.bytes_written);
        format!(
            "Published {entries} to {name}: wrote {files}, {bytes}\nBoard {board}\n\
             Audit it with: benchproof verify {name} --trust '{trust}'"
        )
    })
}

/// Returns the board's id.
pub(super) fn publish(
    context: &Context,
    archive: &mut Archive,
    target: &(impl WriteFiles + ?Sized),
    rewrite: bool,
) -> Result<(Id, Published)> {
    // Before signing: a store that was restored from a backup would otherwise fork its log.
    archive.refresh()?;
    check_extends(archive.log(), target)?;
    let board = if archive.log().has_key() {
        archive.sign_board(&context.key()?, now())?.id()
    } else {
        Id::of(&benchproof_store::encode(&archive.leaderboard(&archive.ledger().policy()))?)
    };
    let mut publication =
        Publication::new(archive.log(), archive.store(), archive.ledger().removed());
    publication.rewrite = rewrite;
    Ok((board, publication.write_to(target)?))
}
