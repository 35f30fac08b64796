use benchproof_archive::Draft;
use benchproof_objects::Error;
use benchproof_rules::Label;
use benchproof_rules::records::Remove;
use serde_json::json;

use crate::context::Context;
use crate::failure::Result;

/// Erase one blob, such as a leaked secret, and refuse its id for good
///
/// The removal is logged, and the board does not change. Public copies follow at the next
/// `publish`, and clones at their next `pull`. Revoke the secret all the same.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The blob, public or withheld
    id: String,
    /// Why. This is published
    #[arg(long, default_value = "unstated")]
    reason: Label,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let mut archive = context.archive()?;
    let (store, removed) = (archive.store(), archive.ledger().removed());
    // A hub has blobs that its replica here has never fetched.
    let is_elsewhere = context.session()?.is_some();
    let earlier = || removed.iter().find(|id| id.to_string().starts_with(&args.id)).copied();
    let blob = match store.resolve(&args.id) {
        Err(Error::UnknownPrefix { .. }) if is_elsewhere => args.id.parse(),
        Err(Error::UnknownPrefix { .. }) => {
            earlier().map_or_else(|| store.withheld().resolve(&args.id), Ok)
        }
        found => found,
    }?;
    // If it is logged already, an earlier attempt may have been cut short.
    let mut logged = None;
    if !removed.contains(&blob) {
        let remove = Remove { blob, reason: args.reason };
        archive.check_removable(&remove)?;
        logged = Some(context.sign(&mut archive, Draft::default(), remove)?);
    }
    archive.erase_removed()?;
    let json =
        json!({"blob": blob, "id": logged.map(|it| it.id), "index": logged.map(|it| it.index)});
    context.ui.result(&json, || match logged {
        Some(logged) => {
            format!("Removed {blob} (entry {}). Publish again, so that copies follow", logged.index)
        }
        None => format!("{blob} is removed already"),
    })
}
