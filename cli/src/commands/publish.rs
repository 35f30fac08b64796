use std::path::PathBuf;

use benchproof_archive::mirror::Location;
use benchproof_archive::publish::{PublishEvent, Published, Publisher, PublisherError};
use benchproof_objects::Id;
use benchproof_rules::records::Kind;
use benchproof_signer::{Trust, VerifierKey};
use benchproof_site::{Edition, Site, rewrite_sites};
use serde::Serialize;

use crate::context::{Context, now};
use crate::failure::{About, Failure, Result, with_causes};
use crate::ui::count;

/// Sign the board, and write the public copy as static files
///
/// Only what is new is written. A clone publishes what it has pulled, and signs nothing. After a
/// `remove`, sites within the copy, or written from this store, are written again.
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

#[derive(Serialize)]
struct Output<'a> {
    board: Id,
    log_size: u64,
    trust: &'a VerifierKey,
    #[serde(flatten)]
    done: Published,
}

pub(super) fn to_folder(context: &Context, folder: PathBuf) -> Result {
    run(context, Args { target: Location::Folder(folder), rewrite: false, witnesses: None })
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let mut archive = context.archive()?;
    let name = &args.target;
    if name.as_store().is_some() {
        return Err(Failure::input(format!("{name} is a store; publish to a folder of its own")));
    }
    let witnesses = &args.witnesses.as_ref().map(Trust::read).transpose()?.unwrap_or_default();
    let target = &*name.open_for_publishing().about(name)?;
    let key = context.key();
    let publisher = Publisher { target, key: key.as_ref().ok(), witnesses, rewrite: args.rewrite };
    let published = publisher.run(&mut archive, now(), |event| match event {
        // So that `serve` refuses an older backup. A failure here must not stop publishing.
        PublishEvent::Signed(log) => {
            drop(context.home().map(|home| benchproof_hub::remember(home, log)));
        }
        PublishEvent::NotCosigned(refusal) => context.ui.warn(with_causes(refusal)),
    });
    let (board, done) = match (published, key) {
        (Err(PublisherError::NoKey), Err(why)) => return Err(why.about(name)),
        (published, _) => published.about(name)?,
    };

    let outdated =
        Edition::of(&archive).outdated_sites(archive.store(), std::slice::from_ref(name));
    rewrite_sites(&Site::new(&archive, now()), &outdated)?;
    for place in outdated {
        context.ui.note(format!("Wrote the site in {place} again, after a removal"));
    }

    let (size, trust) = (archive.log().size(), archive.log().verifier_key());
    context.ui.result(&Output { board, log_size: size, trust, done }, || {
        let (entries, files) = (count(size, "entry"), count(done.files_written, "file"));
        let is_signed = archive.ledger().entries().last().is_some_and(|it| it.kind == Kind::Board);
        let unsigned = if is_signed { "" } else { ", which no operator has signed yet" };
        let bytes = indicatif::DecimalBytes(done.bytes_written);
        format!(
            "Published {entries} to {name}: wrote {files}, {bytes}\nBoard {board}{unsigned}\n\
             Audit it with: benchproof verify {name} --trust '{trust}'"
        )
    })
}
