//! The whole site, as files in a folder.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use benchproof_verifier::Folder;
use rayon::prelude::*;

use crate::edition::{Edition, MARK, note_site, page_of_a_site};
use crate::page::BOARD;
use crate::site::Site;

/// The extension of a page that is still being written.
const PART: &str = "part";

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error("{} is in the way, and not from an earlier site", path.display())]
    InTheWay { path: PathBuf },
    #[error("cannot open {place}")]
    Place { place: String, source: benchproof_archive::mirror::Error },
    #[error("cannot list the pages")]
    List(#[source] crate::Error),
    #[error("cannot make {path}")]
    Page { path: String, source: crate::Error },
    #[error("cannot {action} {}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
}

pub(crate) fn failed(action: &'static str, path: &Path) -> impl Fn(io::Error) -> FolderError {
    move |source| FolderError::Io { action, path: path.to_owned(), source }
}

pub struct Written {
    /// The page to open first.
    pub index: PathBuf,
    pub files: usize,
}

/// Makes a site in `dir`, or brings one up to date. `one_done` is called for each file, with how
/// many there are.
pub fn write_folder(
    site: &Site<'_>,
    dir: &Path,
    one_done: impl Fn(u64) + Sync,
) -> Result<Written, FolderError> {
    let paths: BTreeSet<String> = site.paths().map_err(FolderError::List)?.into_iter().collect();
    refuse_strange_folder(dir)?;
    let create = |folder: &Path| fs::create_dir_all(folder).map_err(failed("create", folder));
    create(dir)?;
    // First, since even an empty mark says that the folder is ours, should this be cut short.
    let (edition, mark_path) = (Edition::of(site.archive()), dir.join(MARK));
    let mark = File::options().append(true).create(true).open(&mark_path);
    let mark = mark.and_then(|it| it.lock().map(|()| it)).map_err(failed("lock", &mark_path))?;
    let set_mark = |text: String| {
        let written = mark.set_len(0).and_then(|()| (&mark).write_all(text.as_bytes()));
        written.map_err(failed("write", &mark_path))
    };
    set_mark(edition.mark_of_begun())?;
    note_site(site.archive().store(), dir);

    Site::FOLDERS.iter().try_for_each(|folder| create(&dir.join(folder)))?;
    paths.par_iter().try_for_each(|path| {
        let unmade = |source| FolderError::Page { path: path.to_owned(), source };
        if let Some(file) = site.file(path).map_err(unmade)? {
            let target = dir.join(path);
            replace(&target, &file.text).map_err(failed("write", &target))?;
        }
        one_done(paths.len() as u64);
        Ok(())
    })?;
    remove_stale_pages(dir, &paths).map_err(failed("delete the old pages in", dir))?;
    set_mark(edition.mark_of_finished())?;
    Ok(Written { index: dir.join(BOARD), files: paths.len() })
}

/// Whole or not at all, so that a full disk leaves the old page in place.
fn replace(target: &Path, text: &str) -> io::Result<()> {
    let part = target.with_added_extension(PART);
    let written = fs::write(&part, text).and_then(|()| fs::rename(&part, target));
    written.inspect_err(|_| drop(fs::remove_file(&part)))
}

fn refuse_strange_folder(dir: &Path) -> Result<(), FolderError> {
    let ours = dir.join(MARK).exists() || page_of_a_site(&Folder::open(dir)).is_some();
    let mut names =
        fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let in_the_way = |name: &str| Site::claims(name) || Site::FOLDERS.contains(&name);
    match names.find(|name| !ours && name.to_str().is_some_and(in_the_way)) {
        Some(name) => Err(FolderError::InTheWay { path: dir.join(name) }),
        None => Ok(()),
    }
}

/// An old page could still show what has since been removed from the store.
fn remove_stale_pages(dir: &Path, current: &BTreeSet<String>) -> io::Result<()> {
    for folder in Site::FOLDERS {
        for entry in fs::read_dir(dir.join(folder))? {
            let entry = entry?;
            let path = format!("{folder}/{}", entry.file_name().display());
            let is_page = path.ends_with(".html") || path.ends_with(&format!(".html.{PART}"));
            if is_page && !current.contains(&path) {
                fs::remove_file(entry.path())?;
            }
        }
    }
    Ok(())
}
