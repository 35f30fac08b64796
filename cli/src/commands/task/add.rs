use std::num::NonZeroU32;

use benchproof_grader::intake::Intake;
use benchproof_rules::Label;

use super::{Folders, with_progress};
use crate::context::Context;
use crate::failure::Result;
use crate::sandbox_choice::SandboxChoice;

/// Store and sign tasks, pin their images, and self-check them
///
/// The self-check wants 1 from the reference solution, less from an empty answer, and an image that
/// holds neither the solution nor the hidden tests. Good tasks are kept when others fail, and a
/// task that has not changed is left as it is.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    folders: Folders,
    /// The benchmark to add them to, which is made if it is new
    #[arg(long, value_name = "NAME")]
    benchmark: Label,
    /// Publish only a commitment to the tests, until `reveal`. Answer keys are always withheld
    #[arg(long)]
    withhold: bool,
    /// Skip the self-check. Each task's record says so
    #[arg(long)]
    skip_self_check: bool,
    /// Grade both answers N times, even of a task that has not changed, and refuse flaky tests
    #[arg(long, value_name = "N", conflicts_with = "skip_self_check")]
    repeat: Option<NonZeroU32>,
    /// Let the benchmark count work from the built-in sandbox, where the host's programs stand
    /// in for an image [default: if the benchmark's first task is added there]
    #[arg(long)]
    allow_host_image: bool,
    #[command(flatten)]
    sandbox: SandboxChoice,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let Args { folders, benchmark, withhold, skip_self_check, repeat, allow_host_image, sandbox } =
        args;
    let (mut archive, key, sandboxes) = (context.archive()?, &context.key()?, &sandbox);
    // A benchmark that is made here has no line-up, and so no cells to claim.
    let claims_required = false;
    let intake = Intake {
        key,
        sandboxes,
        benchmark,
        withhold,
        skip_self_check,
        repeat,
        allow_host_image,
        claims_required,
    };
    let (added, ending) =
        with_progress(context, |tell| intake.add_all(&mut archive, &folders.folders, tell))?;
    context.ui.result(&added.done, String::new)?;
    ending
}
