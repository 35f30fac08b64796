//! The whole site, as files in a folder.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use benchproof_verifier::Folder;
use rayon::prelude::*;

use crate::cache::Cache;
use crate::edition::{Edition, MARK, is_someone_elses, note_site, page_of_a_site};
use crate::paths::{BOARD, FOLDERS, JOIN};
use crate::picture;
use crate::plan::{Plan, Planned};
use crate::settings::SETTINGS;
use crate::site::Site;
use crate::stamps::{NO_FILE, STAMPS, Stamps};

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
    /// How many the site has.
    pub files: usize,
    /// How many of those had to be written.
    pub written: usize,
}

/// Makes a site in `dir`, or brings one up to date. `one_done` is called for each file, with how
/// many there are.
pub fn write_folder(
    site: &Site<'_>,
    dir: &Path,
    one_done: impl Fn(u64) + Sync,
) -> Result<Written, FolderError> {
    let (log, folder) = (site.archive.log(), Folder::open(dir));
    let settings = site.settings.completed_from(log, &folder);
    let cache = site.cache(&settings);
    let mut plan = Plan::of(&cache).map_err(FolderError::List)?;
    plan.files.retain(|file| !is_someone_elses(&folder, &file.path));
    refuse_strange_folder(dir)?;
    let create = |folder: &Path| fs::create_dir_all(folder).map_err(failed("create", folder));
    create(dir)?;
    // First, since even an empty mark says that the folder is ours, should this be cut short.
    let (edition, mark_path) = (Edition::of(site.archive), dir.join(MARK));
    let mark = File::options().append(true).create(true).open(&mark_path);
    let mark = mark.and_then(|it| it.lock().map(|()| it)).map_err(failed("lock", &mark_path))?;
    let set_mark = |text: String| {
        let written = mark.set_len(0).and_then(|()| (&mark).write_all(text.as_bytes()));
        written.map_err(failed("write", &mark_path))
    };
    set_mark(edition.mark_of_begun())?;
    note_site(site.archive.store(), dir);

    FOLDERS.iter().try_for_each(|folder| create(&dir.join(folder)))?;
    let keep = |name: &str, bytes: &[u8]| {
        let path = dir.join(name);
        replace(&path, bytes).map_err(failed("write", &path))
    };
    keep(SETTINGS, settings.to_json().as_bytes())?;
    let earlier = Stamps::take(dir, log).map_err(failed("read", &dir.join(STAMPS)))?;
    let outcomes = plan.files.par_iter().map(|file| {
        let outcome = bring_up_to_date(&cache, dir, file, &earlier);
        one_done(plan.files.len() as u64);
        outcome
    });
    let outcomes: Vec<Outcome> = outcomes.collect::<Result<_, _>>()?;

    let present = plan.files.iter().zip(&outcomes).filter(|(_, it)| it.length != NO_FILE);
    let present: HashSet<&str> = present.map(|(file, _)| &*file.path).collect();
    remove_stale_pages(dir, &present).map_err(failed("delete the old pages in", dir))?;
    let stamps: Vec<_> = outcomes.iter().filter_map(|it| Some((it.stamp?, it.length))).collect();
    keep(STAMPS, &Stamps::to_bytes(&stamps, log))?;
    set_mark(edition.mark_of_finished())?;
    let written = outcomes.iter().filter(|it| it.is_written).count();
    Ok(Written { index: dir.join(BOARD), files: present.len(), written })
}

struct Outcome {
    stamp: Option<u64>,
    length: u64,
    is_written: bool,
}

fn bring_up_to_date(
    cache: &Cache<'_>,
    dir: &Path,
    Planned { path, stamp }: &Planned,
    earlier: &Stamps,
) -> Result<Outcome, FolderError> {
    let (target, stamp) = (dir.join(path), *stamp);
    if let Some(&length) = stamp.and_then(|stamp| earlier.0.get(&stamp))
        && (length == NO_FILE || fs::metadata(&target).is_ok_and(|it| it.len() == length))
    {
        return Ok(Outcome { stamp, length, is_written: false });
    }
    let unmade = |source| FolderError::Page { path: path.clone(), source };
    let Some(file) = cache.file(path).map_err(unmade)? else {
        // A picture that is not here may yet be fetched.
        let stamp = stamp.filter(|_| path.ends_with(".html"));
        return Ok(Outcome { stamp, length: NO_FILE, is_written: false });
    };
    replace(&target, &file.bytes).map_err(failed("write", &target))?;
    let stamp = stamp.filter(|_| !file.is_incomplete);
    Ok(Outcome { stamp, length: file.bytes.len() as u64, is_written: true })
}

/// Whole or not at all, so that a full disk leaves the old page in place.
fn replace(target: &Path, bytes: &[u8]) -> io::Result<()> {
    let part = target.with_added_extension(PART);
    let written = fs::write(&part, bytes).and_then(|()| fs::rename(&part, target));
    written.inspect_err(|_| drop(fs::remove_file(&part)))
}

fn refuse_strange_folder(dir: &Path) -> Result<(), FolderError> {
    let ours = dir.join(MARK).exists() || page_of_a_site(&Folder::open(dir)).is_some();
    let mut names =
        fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let in_the_way = |name: &str| (Site::claims(name) && name != JOIN) || FOLDERS.contains(&name);
    match names.find(|name| !ours && name.to_str().is_some_and(in_the_way)) {
        Some(name) => Err(FolderError::InTheWay { path: dir.join(name) }),
        None => Ok(()),
    }
}

/// An old page could still show what has since been removed from the store.
fn remove_stale_pages(dir: &Path, current: &HashSet<&str>) -> io::Result<()> {
    for folder in FOLDERS {
        for entry in fs::read_dir(dir.join(folder))? {
            let entry = entry?;
            let path = format!("{folder}/{}", entry.file_name().display());
            if current.contains(&*path) {
                continue;
            }
            let name = path.strip_suffix(&format!(".{PART}")).unwrap_or(&path);
            if name.ends_with(".html") || name.starts_with(picture::PREFIX) {
                fs::remove_file(entry.path())?;
            }
        }
    }
    Ok(())
}
