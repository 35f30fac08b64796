use benchproof_archive::mirror::{Location, Pull, Upstream};
use benchproof_signer::Trust;
use benchproof_store::Store;
use indicatif::DecimalBytes;

use super::trust;
use crate::context::Context;
use crate::failure::{About, Failure, Result};
use crate::ui::count;

/// Fetch what is new in a public copy of this store's log
///
/// Nothing is accepted before every new signature and rule is checked, and a fork never is.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A folder, http(s)://HOST/PATH or s3://BUCKET/PATH [default: what was cloned]
    source: Option<Location>,
    /// A verifier key, or a file with it or with a C2SP trust policy [default: as at `clone`]
    #[arg(long, value_name = "KEY_OR_FILE")]
    trust: Option<String>,
    /// Fetch the blobs that --records-only left behind, and all new ones from now on
    #[arg(long)]
    all_blobs: bool,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let store = context.local_store()?;
    let upstream = Upstream::of(&store)?;
    let source = match (args.source, &upstream) {
        (Some(source), _) => source,
        (None, Some(upstream)) => upstream.location.parse()?,
        (None, None) => {
            return Err(
                Failure::input("this store was not cloned").hint("name a public copy to pull from")
            );
        }
    };
    let trust = match (&args.trust, &upstream) {
        (Some(given), _) => trust::read(given)?,
        (None, Some(upstream)) => upstream.trust.parse().about("the trust kept by `clone`")?,
        (None, None) => context.archive()?.log().verifier_key().clone().into(),
    };
    pull(context, &store, &source, &trust, args.all_blobs)
}

pub(super) fn pull(
    context: &Context,
    store: &Store,
    source: &Location,
    trust: &Trust,
    complete: bool,
) -> Result {
    let mirror = source.open().about(source)?;
    let progress = context.ui.transfer("Fetching");
    let pulled = Pull { mirror: &mirror, trust, complete, progress: &progress }
        .run(store.root())
        .about(source)?;
    drop(progress);
    if pulled.behind {
        context.ui.warn(format_args!("{source} is behind this store, so nothing was fetched"));
    }
    context.ui.result(&pulled, || {
        let (new, bytes) =
            (count(pulled.new_entries, "new entry"), DecimalBytes(pulled.bytes_fetched));
        format!("Fetched {new}, {bytes}; the log has {}", count(pulled.log_size, "entry"))
    })
}
