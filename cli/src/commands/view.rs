use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use benchproof_archive::mirror::Location;
use benchproof_archive::{Archive, Draft};
use benchproof_formats::reported::{Options, label};
use benchproof_hub::Viewer;
use benchproof_rules::records::{Policy, Tier};
use benchproof_site::Addresses;
use benchproof_store::Store;
use serde_json::json;

use super::{import, init, site};
use crate::context::{Context, new_key};
use crate::failure::Result;
use crate::running::on_interrupt;

/// Browse results: the site on this machine alone, until Ctrl-C
///
/// Nothing is changed. A public copy needs --trust, or a key pinned with `trust add`.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A store, a folder of `eval`, a public copy (a folder or a URL), or Harbor jobs or anything
    /// else that `import` reads [default: your store or hub]
    target: Option<PathBuf>,
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N", default_value = "0", hide_default_value = true)]
    port: u16,
}

pub(super) fn run(context: &Context, Args { target, port }: Args) -> Result {
    let scratch = tempfile::Builder::new().prefix("benchproof-view-").tempdir()?;
    let interrupted = on_interrupt()?;
    let is_store = |path: &Path| Store::open(path).is_ok_and(|store| Archive::exists(&store));
    let archive = match target {
        None => context.archive()?,
        Some(eval) if is_store(&eval.join("store")) => {
            context.at(eval.join("store"), None).archive()?
        }
        Some(path) if is_store(&path) || Location::of_copy(&path)?.is_some() => {
            context.at(path, None).archive()?
        }
        Some(results) => reported(context, results, scratch.path())?,
    };
    let addresses = Addresses { copy: site::cloned_from(&archive)?, hub: None };
    let viewer = Viewer::open(archive, addresses, port)?;
    let url = format!("http://{}/", viewer.address);
    context.ui.result(&json!({"url": url}), || format!("The site is at {url} until Ctrl-C"))?;
    viewer.run(|| interrupted.load(Ordering::Relaxed));
    Ok(())
}

/// A log that is made for this viewing, and counts every trial.
fn reported(context: &Context, results: PathBuf, scratch: &Path) -> Result<Archive> {
    let name = std::path::absolute(&results)?.file_stem().map(|it| label(&it.to_string_lossy()));
    let benchmark = name.and_then(std::result::Result::ok).map_or_else(|| "results".parse(), Ok)?;
    new_key(&scratch.join("key"))?;
    let context = &context.aside().at(scratch.join("store"), Some(scratch.join("key")));
    let mut archive = init::create(context, init::Args::default())?;
    let (name, tier) = ("reported-all".to_owned(), Tier::Reported);
    let policy = Policy { name, tier, window: None, ..archive.ledger().policy() };
    context.sign(&mut archive, Draft::default(), policy)?;
    import::one(context, Options::new(&benchmark), &results, None)?;
    context.archive()
}
