use std::path::PathBuf;

use benchproof_archive::mirror::Location;
use benchproof_archive::publish::{Publication, Published, WriteFiles, check_extends};
use benchproof_archive::witness::{self, NotCosigned};
use benchproof_archive::{Archive, Log};
use benchproof_objects::Id;
use benchproof_rules::records::Role;
use benchproof_signer::{SecretKey, Trust};
use benchproof_store::Store;
use serde_json::json;

use crate::context::{Context, now};
use crate::failure::{About, Exit, Failure, Result, with_causes};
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
    /// A C2SP trust policy, with URLs: publish only once a quorum of its witnesses has cosigned
    #[arg(long, value_name = "FILE")]
    witnesses: Option<PathBuf>,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let mut archive = context.archive()?;
    let name = &args.target;
    if matches!(name, Location::Folder(path) if Store::open(path).is_ok()) {
        return Err(Failure::input(format!("{name} is a store; publish to a folder of its own")));
    }
    let witnesses = args.witnesses.as_ref().map(Trust::read).transpose()?.unwrap_or_default();
    let target = name.open_for_publishing().about(name)?;
    let (board, done) =
        publish(context, &mut archive, &*target, &witnesses, args.rewrite).about(name)?;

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
fn publish(
    context: &Context,
    archive: &mut Archive,
    target: &(impl WriteFiles + ?Sized),
    witnesses: &Trust,
    rewrite: bool,
) -> Result<(Id, Published)> {
    // Before signing: a store that was restored from a backup would otherwise fork its log.
    archive.refresh()?;
    check_extends(archive.log(), target)?;
    let operates = |key: SecretKey| archive.ledger().holds(key.public(), Role::Operator);
    let board =
        if archive.log().has_key() || (archive.is_replica() && context.key().is_ok_and(operates)) {
            archive.sign_board(&context.key()?, now())?.id()
        } else {
            Id::of(&benchproof_objects::encode(&archive.leaderboard(&archive.ledger().policy()))?)
        };
    if let Some(home) = context.home().ok().filter(|_| archive.log().has_key()) {
        // So that `serve` refuses an older backup. Publishing itself answers only to its target.
        drop(benchproof_hub::remember(home, archive.log()));
    }
    let log = cosigned(context, archive.log(), witnesses)?;
    let mut publication = Publication::new(&log, archive.store(), archive.ledger().removed());
    publication.rewrite = rewrite;
    Ok((board, publication.write_to(target)?))
}

fn cosigned(context: &Context, log: &Log, policy: &Trust) -> Result<Log> {
    let mut log = log.clone();
    let refusals = witness::collect(&mut log, policy);
    refusals.iter().for_each(|refusal| context.ui.warn(with_causes(refusal)));
    let conflict = refusals.iter().any(NotCosigned::is_conflict);
    let exit = if conflict { Exit::CheckFailed } else { Exit::Environment };
    let quorum = policy.check_quorum(log.checkpoint());
    quorum.map_err(|error| Failure::new(exit, error).about("the checkpoint is not published"))?;
    Ok(log)
}
