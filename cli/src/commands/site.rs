use std::path::PathBuf;

use benchproof_site::{Site, write_folder};
use serde::Serialize;

use crate::context::{Context, now};
use crate::failure::Result;
use crate::ui::count;

/// Write the leaderboard as static web pages, down to each run's evidence
///
/// They open from the folder or from any web server, and load nothing from elsewhere. Withheld
/// content is never written. Writing again brings a site up to date.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A new folder, an earlier site, or a public copy
    dir: PathBuf,
}

#[derive(Serialize)]
struct Output<'a> {
    index: &'a str,
    files: usize,
}

pub(super) fn run(context: &Context, Args { dir }: Args) -> Result {
    let archive = context.archive()?;
    let bar = context.ui.progress("Writing pages", 0);
    let written = write_folder(&Site::new(&archive, now()), &dir, move |total| {
        bar.set_length(total);
        bar.inc(1);
    })?;
    let (index, files) = (&written.index.to_string_lossy(), written.files);
    let text = || format!("Wrote {}. Open {index}", count(files, "file"));
    context.ui.result(&Output { index, files }, text)
}
