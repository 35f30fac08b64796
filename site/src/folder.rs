//! The whole site, as files in a folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rayon::prelude::*;

use crate::page::BOARD;
use crate::site::Site;

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error("{} is in the way, and not from an earlier site", path.display())]
    InTheWay { path: PathBuf },
    #[error("cannot list the pages")]
    List(#[source] crate::Error),
    #[error("cannot make {path}")]
    Page { path: String, source: crate::Error },
    #[error("cannot {action} {}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
}

fn failed(action: &'static str, path: &Path) -> impl Fn(io::Error) -> FolderError {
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
    let index = dir.join(BOARD);
    refuse_strange_folder(dir, &index)?;
    let write = |path: &str| -> Result<(), FolderError> {
        let unmade = |source| FolderError::Page { path: path.to_owned(), source };
        if let Some(file) = site.file(path).map_err(unmade)? {
            let target = dir.join(path);
            fs::write(&target, file.text).map_err(failed("write", &target))?;
        }
        one_done(paths.len() as u64);
        Ok(())
    };
    let create = |folder: &Path| fs::create_dir_all(folder).map_err(failed("create", folder));
    create(dir)?;
    // First, since it marks the folder as ours should this be cut short.
    write(BOARD)?;
    Site::FOLDERS.iter().try_for_each(|folder| create(&dir.join(folder)))?;
    paths.par_iter().filter(|path| *path != BOARD).try_for_each(|path| write(path))?;
    remove_stale_pages(dir, &paths).map_err(failed("delete the old pages in", dir))?;
    Ok(Written { index, files: paths.len() })
}

fn refuse_strange_folder(dir: &Path, index: &Path) -> Result<(), FolderError> {
    let ours = fs::read_to_string(index).is_ok_and(|page| page.contains("· benchproof</title>"));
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
            if path.ends_with(".html") && !current.contains(&path) {
                fs::remove_file(entry.path())?;
            }
        }
    }
    Ok(())
}
