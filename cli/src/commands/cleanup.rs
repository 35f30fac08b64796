use benchproof_runner::volunteer::cleanup;
use benchproof_sandbox::Kind;
use serde::Serialize;

use crate::context::Context;
use crate::depot::reclaim;
use crate::failure::Result;
use crate::sandbox_choice::SandboxChoice;

/// Remove what benchproof made and no longer needs
///
/// That is: sandboxes of processes that died, checkpoints over 7 days old, runs that have a
/// receipt, and agent builds and unpacked images unused for 30 days. It never removes an image that
/// cannot be had again, a running run, or a bundle that has no receipt.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Remove all agent builds that no checkpoint needs; they are fetched again when wanted
    #[arg(long)]
    builds: bool,
    /// Remove all unpacked images that are not in use, and those that were fetched by digest
    #[arg(long)]
    images: bool,
    #[command(flatten)]
    sandbox: SandboxChoice,
}

#[derive(Serialize)]
struct Report<'a> {
    removed: &'a [String],
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let mut kinds = vec![args.sandbox.kind(Kind::Builtin), args.sandbox.kind(Kind::Docker)];
    kinds.dedup();
    let mut removed = cleanup(&context.machine()?, args.builds, &kinds, &|it| context.notify(it))?;
    removed.extend(reclaim(args.images)?);
    let removed = &removed;
    context.ui.result(&Report { removed }, || match removed.is_empty() {
        true => "There was nothing to remove.".to_owned(),
        false => removed.iter().map(|what| format!("Removed {what}\n")).collect(),
    })
}
