use std::time::Duration;

use benchproof_runner::{Runs, remove_builds};
use benchproof_sandbox::{Error, Kind};
use serde_json::json;

use crate::context::Context;
use crate::failure::Result;
use crate::running::machine;
use crate::sandbox_choice::SandboxChoice;

const BUILD_LIFE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Remove what benchproof made and no longer needs
///
/// That is: sandboxes of processes that died, checkpoints over 7 days old, runs that have a
/// receipt, and agent builds unused for 30 days. It never removes an image, a running run, or a
/// bundle that has no receipt.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Remove all agent builds that no checkpoint needs; they are fetched again when wanted
    #[arg(long)]
    builds: bool,
    #[command(flatten)]
    sandbox: SandboxChoice,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let machine = machine(context)?;
    let mut removed = Runs::of(&machine).expire(Some(0))?;
    removed.extend(remove_builds(&machine, if args.builds { Duration::ZERO } else { BUILD_LIFE })?);

    let mut kinds = vec![args.sandbox.kind(Kind::Builtin), args.sandbox.kind(Kind::Docker)];
    kinds.dedup();
    for kind in &kinds {
        match benchproof_sandbox::connect(*kind).and_then(|sandbox| sandbox.cleanup()) {
            // Few machines have both, and the user named neither.
            Err(Error::Unavailable { .. } | Error::Unsupported { .. }) if kinds.len() > 1 => {
                context
                    .ui
                    .note(format_args!("The {kind} sandbox is not available, and is skipped."));
            }
            leftovers => removed.extend(leftovers?),
        }
    }
    context.ui.result(&json!({"removed": removed}), || match removed.is_empty() {
        true => "There was nothing to remove.".to_owned(),
        false => removed.iter().map(|what| format!("Removed {what}\n")).collect(),
    })
}
