use std::path::PathBuf;

use benchproof_archive::{export, lookup};
use benchproof_objects::Id;
use benchproof_signer::VerifierKey;
use benchproof_store::write_bundle;
use serde::Serialize;

use crate::context::Context;
use crate::failure::Result;
use crate::ui::count;

/// One file that proves one result offline, for `verify`
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A submission's or a grade's id, or a unique prefix
    id: String,
    /// The file to write [default: the id's first digits, with .bundle]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Serialize)]
struct Output<'a> {
    id: Id,
    file: &'a str,
    records: usize,
    trust: &'a VerifierKey,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let archive = context.archive()?;
    let id = lookup::entry(&archive, &args.id)?.1.id;
    let bundle = export::bundle(&archive, archive.store(), id)?;
    let path = args.output.unwrap_or_else(|| format!("{}.bundle", id.short()).into());
    write_bundle(&path, &bundle)?;
    let (records, trust) = (bundle.roots.len(), archive.log().verifier_key());
    let file = &path.to_string_lossy();
    context.ui.result(&Output { id, file, records, trust }, || {
        format!("Wrote {file}: {} and their receipts", count(records, "record"))
    })
}
