use benchproof_archive::Draft;
use benchproof_objects::Id;
use benchproof_rules::Label;

use crate::context::Context;
use crate::failure::Result;

/// Erase one blob, such as a leaked secret, and refuse its id for good
///
/// The removal is logged, and the board does not change. Public copies follow at the next
/// `publish`, and clones at their next `pull`. Revoke the secret all the same.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The blob, public or withheld: its id, or the start of it, as a page shows it
    id: String,
    /// Why. This is published
    #[arg(long, default_value = "unstated")]
    reason: Label,
}

#[derive(serde::Serialize)]
struct Removed {
    blob: Id,
    id: Option<Id>,
    index: Option<u64>,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let (blob, logged) =
        context.archive()?.remove_blob(&args.id, args.reason, |archive, record| {
            context.sign(archive, Draft::default(), record)
        })?;
    let (id, index) = logged.map(|it| (it.id, it.index)).unzip();
    context.ui.result(&Removed { blob, id, index }, || match index {
        Some(index) => {
            format!("Removed {blob} (entry {index}). Publish again, so that copies follow")
        }
        None => format!("{blob} is removed already"),
    })
}
