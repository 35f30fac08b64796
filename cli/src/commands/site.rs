use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use benchproof_site::Site;
use rayon::prelude::*;
use serde_json::json;

use crate::context::{Context, now};
use crate::failure::{About, Failure, Result};
use crate::ui::count;

const INDEX: &str = "index.html";

/// Write the leaderboard as static web pages, down to each run's evidence
///
/// They open from the folder or from any web server, and load nothing from elsewhere. Withheld
/// content is never written. Writing again brings a site up to date.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A new folder, an earlier site, or a public copy
    dir: PathBuf,
}

pub(super) fn run(context: &Context, Args { dir }: Args) -> Result {
    let archive = context.archive()?;
    let site = Site::new(&archive, now());
    let paths: BTreeSet<String> = site.paths()?.into_iter().collect();
    let index = dir.join(INDEX);
    refuse_strange_folder(&dir, &index)?;
    let write = |path: &str| -> Result {
        let (file, target) = (site.file(path).about(path)?, dir.join(path));
        file.map_or(Ok(()), |file| fs::write(&target, file.text).about(target.display()))
    };
    fs::create_dir_all(&dir).about(dir.display())?;
    // First, since it marks the folder as ours should this be cut short.
    write(INDEX)?;
    for folder in Site::FOLDERS {
        fs::create_dir_all(dir.join(folder)).about(dir.display())?;
    }

    let progress = context.ui.progress("Writing pages", paths.len() as u64);
    let rest = paths.par_iter().filter(|path| *path != INDEX);
    rest.inspect(|_| progress.inc(1)).try_for_each(|path| write(path))?;
    drop(progress);
    remove_stale_pages(&dir, &paths).about(dir.display())?;
    let json = json!({"index": index.to_string_lossy(), "files": paths.len()});
    context
        .ui
        .result(&json, || format!("Wrote {}. Open {}", count(paths.len(), "file"), index.display()))
}

fn refuse_strange_folder(dir: &Path, index: &Path) -> Result {
    let ours = fs::read_to_string(index).is_ok_and(|page| page.contains("· benchproof</title>"));
    let mut names =
        fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let in_the_way = |name: &str| Site::claims(name) || Site::FOLDERS.contains(&name);
    match names.find(|name| !ours && name.to_str().is_some_and(in_the_way)) {
        Some(name) => {
            let path = dir.join(name);
            Err(Failure::input(format!(
                "{} is in the way, and not from an earlier site",
                path.display()
            ))
            .hint("name a new folder"))
        }
        None => Ok(()),
    }
}

/// An old page could still show what has since been removed from the store.
fn remove_stale_pages(dir: &Path, current: &BTreeSet<String>) -> std::io::Result<()> {
    for folder in Site::FOLDERS {
        for entry in fs::read_dir(dir.join(folder))? {
            let entry = entry?;
            let path = format!("{folder}/{}", entry.file_name().display());
            if path.ends_with(".html") && !current.contains(&path) {
                fs::remove_file(entry.path())?;
            }
        }
    }
    Ok(())
}
