use std::path::{self, PathBuf};

use benchproof_archive::Archive;
use benchproof_archive::mirror::{Error, Location, Mirror, Upstream};
use benchproof_signer::Trust;
use benchproof_store::Store;

use super::{pull, trust};
use crate::context::Context;
use crate::failure::{About, Failure, Result};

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
    let root = args.dir.map_or_else(|| context.store_path(), Ok)?;
    let source = match args.source {
        Location::Folder(path) if Store::open(&path).is_ok() => {
            return Err(Failure::input(format!(
                "{} is a store, not a public copy",
                path.display()
            ))
            .hint("`benchproof publish DIR` makes one"));
        }
        Location::Folder(path) => Location::Folder(path::absolute(&path).about(path.display())?),
        remote => remote,
    };
    let mirror = source.open().about(&source)?;
    let (text, trust) =
        first_to_vouch(trust::texts(context, args.trust.as_deref())?, &mirror).about(&source)?;

    let upstream = Upstream { location: source.to_string(), trust: text };
    let store = match Store::open(&root) {
        Ok(store) if !Archive::exists(&store) => store,
        _ => Store::create(&root).map_err(|error| {
            Failure::from(error).hint("name another folder, or use `benchproof pull`")
        })?,
    };
    store.set_promisor(args.records_only.then_some(&upstream.location))?;
    upstream.save(&store)?;
    pull::pull(context, &store, &source, &trust, false)
}

/// This comes before the store is made, so that a wrong address or key leaves nothing behind.
fn first_to_vouch(texts: Vec<String>, mirror: &Mirror) -> Result<(String, Trust)> {
    let mut failure = trust::nobody_is_trusted();
    for text in texts {
        let trust: Trust = text.parse()?;
        match mirror.trusted_checkpoint(&trust) {
            Ok(_) => return Ok((text, trust)),
            Err(error @ Error::Untrusted(_)) => failure = error.into(),
            Err(error) => return Err(error.into()),
        }
    }
    Err(failure)
}
