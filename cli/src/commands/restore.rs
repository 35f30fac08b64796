use std::path::PathBuf;

use benchproof_archive::mirror::Location;
use benchproof_hub::backup::Restore;

use super::backup::report;
use crate::context::Context;
use crate::failure::Result;

/// Make a store from a backup, check it, and name what is lost
///
/// The store is the one that --store names, and must be new. It gets the log's key only once it is
/// known to hold the whole log, so run this with the BENCHPROOF_HOME that the hub had. If it stops
/// before that, run it again.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A folder that `backup` wrote
    backup: PathBuf,
    /// Take the entries since the backup from this public copy, or from the old store
    #[arg(long, value_name = "PLACE")]
    from: Vec<Location>,
    /// Vouch that the log went no further, where the hub's note of its last checkpoint is lost too
    #[arg(long)]
    nothing_newer: bool,
}

pub(super) fn run(context: &Context, Args { backup, from, nothing_newer }: Args) -> Result {
    let (root, home) = (context.own_store_path()?, context.home()?);
    let progress = context.ui.transfer("Fetching");
    let restore =
        Restore { backup: &backup, newer: &from, home, nothing_newer, progress: &progress };
    let checked = restore.run(&root)?;
    drop(progress);
    report(context, &checked, &format!("Restored to {}", root.display()))
}
