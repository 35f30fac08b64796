use std::path::PathBuf;

use benchproof_archive::mirror::{Location, NewClone};

use super::{pull, trust};
use crate::context::Context;
use crate::failure::Result;

/// Make a store from a public copy, checking every signature and rule on the way
///
/// If it is interrupted, the same command goes on from there.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A folder, http(s)://HOST/PATH or s3://BUCKET/PATH
    source: Location,
    /// The new store [default: as --store]
    dir: Option<PathBuf>,
    /// The log's verifier key, or a file with it or with a C2SP trust policy [default: the keys
    /// pinned with `trust add`]
    #[arg(long, value_name = "KEY_OR_FILE")]
    trust: Option<String>,
    /// Leave the blobs behind, and fetch each when it is first read. `board` needs none
    #[arg(long)]
    records_only: bool,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let root = args.dir.map_or_else(|| context.own_store_path(), Ok)?;
    let trusted = trust::texts(context, args.trust.as_deref())?;
    let new = NewClone::start(args.source, trusted, &root, args.records_only)?;
    pull::pull(context, &new.store, &new.source, &new.trust, false)
}
