use std::path::PathBuf;

use benchproof_archive::Archive;
use benchproof_archive::mirror::{Location, Upstream};
use benchproof_site::{Addresses, Site, Written, write_folder};
use serde::Serialize;

use crate::context::{Context, now};
use crate::failure::Result;
use crate::ui::count;

/// Write the leaderboard as static web pages, down to each run's evidence
///
/// They open from the folder or from any web server, and load nothing from elsewhere. Withheld
/// content is never written. Writing again brings a site up to date, and writes only the pages that
/// have changed.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A new folder, an earlier site, or a public copy
    dir: PathBuf,
    /// Where visitors can read the log's public copy, for the commands that check a page [default:
    /// what this store was cloned from, or else as last time]
    #[arg(long, value_name = "URL", value_parser = address)]
    copy: Option<String>,
    /// The hub's address, for the commands that volunteers copy [default: as last time]
    #[arg(long, value_name = "URL", value_parser = address)]
    hub: Option<String>,
}

#[derive(Serialize)]
struct Output<'a> {
    index: &'a str,
    files: usize,
    written: usize,
}

/// A folder's path is of no use to visitors, and not theirs to see.
fn address(text: &str) -> std::result::Result<String, String> {
    match text.parse::<Location>().map_err(|error| error.to_string())? {
        Location::Folder(_) => Err("it is a URL, such as https://bench.example.org".to_owned()),
        remote => Ok(remote.to_string().trim_end_matches('/').to_owned()),
    }
}

pub(super) fn cloned_from(archive: &Archive) -> Result<Option<String>> {
    Ok(Upstream::of(archive.store())?.and_then(|it| address(&it.location).ok()))
}

pub(super) fn to_folder(context: &Context, dir: PathBuf) -> Result {
    run(context, Args { dir, copy: None, hub: None })
}

pub(super) fn run(context: &Context, Args { dir, copy, hub }: Args) -> Result {
    let archive = context.archive()?;
    let copy = copy.or(cloned_from(&archive)?);
    let site = Site::new(&archive, now()).with_addresses(Addresses { copy, hub });
    let bar = context.ui.progress("Writing pages", 0);
    let Written { index, files, written } = write_folder(&site, &dir, move |total| {
        bar.set_length(total);
        bar.inc(1);
    })?;
    let index = &index.to_string_lossy();
    let text = || format!("Wrote {written} of {}. Open {index}", count(files, "file"));
    context.ui.result(&Output { index, files, written }, text)
}
