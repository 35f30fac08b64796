//! Writing sites again where they lie, after a removal.

use std::path::Path;

use benchproof_archive::Archive;
use benchproof_archive::mirror::Location;
use benchproof_rules::records::{Body, Kind};
use rayon::prelude::*;

use crate::edition::{Edition, MARK, is_someone_elses};
use crate::folder::{FolderError, failed, write_folder};
use crate::paths::{Place, TIERS};
use crate::picture;
use crate::plan::{Plan, Planned};
use crate::site::Site;

/// Brings each of these sites up to date. One that fails does not keep the others from it.
pub fn rewrite_sites(site: &Site<'_>, places: &[Location]) -> Result<(), FolderError> {
    let outcomes = places.iter().map(|place| match place {
        Location::Folder(dir) => write_folder(site, dir, |_| {}).map(drop),
        bucket => rewrite_bucket(site, bucket),
    });
    outcomes.collect::<Vec<_>>().into_iter().collect()
}

fn rewrite_bucket(site: &Site<'_>, place: &Location) -> Result<(), FolderError> {
    let unopened = |source| FolderError::Place { place: place.to_string(), source };
    let bucket = place.open_for_publishing().map_err(unopened)?;
    let write = |path: &str, bytes: &[u8]| {
        bucket.write(path, bytes).map_err(failed("upload", Path::new(path)))
    };
    let files = place.open().map_err(unopened)?;
    let settings = site.settings.completed_from(site.archive.log(), &files);
    let cache = site.cache(&settings);
    let mut plan = Plan::of(&cache).map_err(FolderError::List)?;
    plan.files.retain(|file| !is_someone_elses(&files, &file.path));
    plan.files.par_iter().try_for_each(|Planned { path, .. }| {
        let unmade = |source| FolderError::Page { path: path.clone(), source };
        match cache.file(path).map_err(unmade)? {
            Some(file) => write(path, &file.bytes),
            None => bucket.delete(path).map_err(failed("delete", Path::new(path))),
        }
    })?;
    for path in paths_of_annulled_tasks(site.archive).map_err(FolderError::List)? {
        if plan.files.iter().all(|file| file.path != path) {
            bucket.delete(&path).map_err(failed("delete", Path::new(&path)))?;
        }
    }
    write(MARK, Edition::of(site.archive).mark_of_finished().as_bytes())
}

/// A bucket is not listed. Of the files that no longer hold, only these can show a blob.
fn paths_of_annulled_tasks(archive: &Archive) -> crate::Result<Vec<String>> {
    let (ledger, mut paths) = (archive.ledger(), Vec::new());
    for (index, entry) in (0..).zip(ledger.entries().iter()) {
        if entry.kind == Kind::Task
            && ledger.is_annulled(index)
            && let Body::Task(task) = archive.entry(index)?.record.body
        {
            paths.extend(TIERS.map(|tier| Place::task(tier, &task.benchmark, &task.name).path()));
            paths.extend(picture::possible_paths(entry.id));
        }
    }
    Ok(paths)
}
