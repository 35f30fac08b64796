use std::path::PathBuf;

use benchproof_archive::{export, lookup};
use benchproof_objects::Id;
use benchproof_rules::records::Kind;
use benchproof_signer::VerifierKey;
use benchproof_store::durable;
use serde::Serialize;

use crate::context::Context;
use crate::failure::Result;

/// One record, for outside checkers: envelope.json, subject, key.pem, leaf, proof.tlog-proof
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A record's id, or a unique prefix
    id: String,
    /// The folder to write
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

#[derive(Serialize)]
struct Output<'a> {
    id: Id,
    index: u64,
    kind: Kind,
    trust: &'a VerifierKey,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let archive = context.archive()?;
    let (index, entry) = lookup::entry(&archive, &args.id)?;
    let files = export::proof(&archive, entry.id)?;
    durable::create_folder(&args.output)?;
    for (name, bytes) in files.regular_files() {
        durable::write(&args.output.join(name.as_str()), bytes)?;
    }
    let (kind, trust) = (entry.record.body.kind(), archive.log().verifier_key());
    context.ui.result(&Output { id: entry.id, index, kind, trust }, || {
        format!(
            "Wrote the proof of the {kind} {} (entry {index}) to {}",
            entry.id.short(),
            args.output.display()
        )
    })
}
