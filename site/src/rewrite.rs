//! Writing sites again where they lie, after a removal.

use std::collections::BTreeSet;
use std::path::Path;

use benchproof_archive::mirror::Location;
use rayon::prelude::*;

use crate::edition::{Edition, MARK};
use crate::folder::{FolderError, failed, write_folder};
use crate::paths;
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
    let write = |path: &str, text: String| {
        bucket.write(path, text.as_bytes()).map_err(failed("upload", Path::new(path)))
    };
    let current: BTreeSet<String> = site.paths().map_err(FolderError::List)?.into_iter().collect();
    current.par_iter().try_for_each(|path| {
        let unmade = |source| FolderError::Page { path: path.clone(), source };
        site.file(path).map_err(unmade)?.map_or(Ok(()), |file| write(path, file.text))
    })?;
    // Of the pages that no longer hold, only those of runs show blobs.
    let runs = site.archive().ledger().submissions().iter().map(|it| paths::run(it.id.into(), 0));
    for path in runs.filter(|path| !current.contains(path)) {
        bucket.delete(&path).map_err(failed("delete", Path::new(&path)))?;
    }
    write(MARK, Edition::of(site.archive()).mark_of_finished())
}
