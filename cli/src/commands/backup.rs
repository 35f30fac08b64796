use std::path::PathBuf;

use benchproof_hub::backup::{Checked, Lost, back_up};

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::ui::count;

const MOST_LISTED: usize = 20;

/// Copy the store with its withheld content and its keys, and check the copy
///
/// The hub can stay up. A second backup into the same folder adds only what is new. The folder
/// holds the log's key and hidden tests, so keep it private.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A new folder, or an earlier backup of this log
    dir: PathBuf,
}

pub(super) fn run(context: &Context, Args { dir }: Args) -> Result {
    let checked = back_up(&context.local_store()?, &dir)?;
    report(context, &checked, &format!("Backed up to {}", dir.display()))
}

/// Fails if anything is lost.
pub(super) fn report(context: &Context, checked: &Checked, done: &str) -> Result {
    context.ui.result(checked, || {
        let mut text: String = checked.lost.iter().take(MOST_LISTED).map(describe).collect();
        if let Some(more @ 1..) = checked.lost.len().checked_sub(MOST_LISTED) {
            text += &format!("and {more} more, which --json lists\n");
        }
        text.extend(checked.lost_images.iter().map(|image| format!("lost: the image {image}\n")));
        let keys =
            if checked.gateway_key { "the log's and gateway's keys" } else { "the log's key" };
        let (entries, objects) =
            (count(checked.log_size, "entry"), count(checked.objects, "object"));
        format!("{text}{done}: {entries}, {objects} and {keys}")
    })?;
    if checked.ok {
        return Ok(());
    }
    if checked.lost.is_empty() {
        let images = count(checked.lost_images.len(), "image");
        return Err(Failure::check(format!("all else is there, but it lacks {images}"))
            .hint("after `store repair`, `task add` or `image share` stores an image again"));
    }
    Err(Failure::check(format!(
        "all else is there, but it lacks {}",
        count(checked.lost.len(), "object")
    ))
    .hint("`benchproof store repair --from` takes them from any store or backup that has them"))
}

fn describe(Lost { id, withheld, entry, kind }: &Lost) -> String {
    let area = if *withheld { "withheld" } else { "public" };
    match entry.zip(*kind) {
        Some((entry, kind)) => format!("lost: {id} ({area}, of the {kind} at entry {entry})\n"),
        None => format!("lost: {id} (pinned)\n"),
    }
}
