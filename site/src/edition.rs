//! Finding the written sites that may still show a blob which has been removed since.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use benchproof_archive::Archive;
use benchproof_archive::mirror::Location;
use benchproof_objects::Id;
use benchproof_store::{Store, durable};
use benchproof_verifier::{ReadFiles, copy};
use walkdir::{DirEntry, WalkDir};

use crate::paths::{self, BOARD, JOIN, LOG, MISSING};

/// Marks a site's folder. Its first line names the log, and its second, once all pages are
/// written, counts the removals that they respect.
pub(crate) const MARK: &str = ".benchproof-site";
/// Within a store: a file for each site that was written from it, which holds the site's path.
const SITES: &str = "sites";
/// How many folders deep a site is looked for within a public copy.
const DEEPEST: usize = 3;
const OUR_TITLE: &str = "· benchproof</title>";
const LARGEST_PAGE: u64 = 64 << 20;

/// A log, and how many blobs it has removed.
pub struct Edition {
    log: String,
    origin: String,
    removed: usize,
}

impl Edition {
    pub fn of(archive: &Archive) -> Self {
        let (log, removed) = (archive.log(), archive.ledger().removed().len());
        Self { log: log.verifier_key().to_string(), origin: log.origin().to_owned(), removed }
    }

    pub(crate) fn mark_of_begun(&self) -> String {
        format!("{}\n", self.log)
    }

    pub(crate) fn mark_of_finished(&self) -> String {
        format!("{}\n{}\n", self.log, self.removed)
    }

    /// Of the sites written from `store`, and those that lie within `copies`.
    pub fn outdated_sites(&self, store: &Store, copies: &[Location]) -> Vec<Location> {
        if self.removed == 0 {
            return Vec::new();
        }
        let noted = fs::read_dir(store.root().join(SITES)).into_iter().flatten().flatten();
        let noted = noted.filter_map(|file| fs::read_to_string(file.path()).ok());
        let (mut folders, mut buckets) = (Vec::from_iter(noted.map(PathBuf::from)), Vec::new());
        for copy in copies {
            match copy {
                Location::Folder(root) => folders.extend(folders_within(root)),
                bucket => buckets.push(bucket.clone()),
            }
        }
        let folders: BTreeSet<_> = folders.iter().flat_map(fs::canonicalize).collect();
        let places = folders.into_iter().map(Location::Folder).chain(buckets);
        places.filter(|place| place.open().is_ok_and(|files| self.supersedes(&files))).collect()
    }

    fn supersedes(&self, site: &impl ReadFiles) -> bool {
        match text_of(site, MARK).unwrap_or_default().split_once('\n') {
            Some((log, removed)) => {
                log == self.log && !removed.trim().parse().is_ok_and(|it: usize| it >= self.removed)
            }
            None => page_of_a_site(site).is_some_and(|page| page.contains(&self.origin)),
        }
    }
}

fn text_of(site: &impl ReadFiles, path: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&site.read(path, LARGEST_PAGE).ok()??).into_owned())
}

/// For a site that was written without a mark, or copied without it.
pub(crate) fn page_of_a_site(site: &impl ReadFiles) -> Option<String> {
    let mut pages = [LOG, BOARD].into_iter().filter_map(|name| text_of(site, name));
    pages.find(|page| page.contains(OUR_TITLE))
}

/// Whether the place has a page of its own, under a name that any site might use. That is kept.
pub(crate) fn is_someone_elses(site: &impl ReadFiles, path: &str) -> bool {
    [JOIN, MISSING].contains(&path)
        && text_of(site, path).is_some_and(|page| !page.is_empty() && !page.contains(OUR_TITLE))
}

/// Notes in the store that a site was written from it.
pub(crate) fn note_site(store: &Store, dir: &Path) {
    let Some(dir) = fs::canonicalize(dir).ok().and_then(|dir| dir.to_str().map(str::to_owned))
    else {
        return;
    };
    let folder = store.root().join(SITES);
    let file = folder.join(Id::of(dir.as_bytes()).to_string());
    // A store that cannot be written takes no removal either.
    drop(durable::create_folder(&folder).and_then(|()| durable::write(&file, dir.as_bytes())));
}

fn folders_within(root: &Path) -> Vec<PathBuf> {
    let may_be_site = |entry: &DirEntry| {
        let name = &*entry.file_name().to_string_lossy();
        let is_taken = copy::FOLDERS.contains(&name) || paths::FOLDERS.contains(&name);
        entry.depth() == 0 || (entry.path().is_dir() && !is_taken)
    };
    let walk = WalkDir::new(root).max_depth(DEEPEST).into_iter().filter_entry(may_be_site);
    walk.flatten().map(DirEntry::into_path).collect()
}
