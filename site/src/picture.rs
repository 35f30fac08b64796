//! Strangers' pictures. Only formats that hold no script are shown, and their first bytes decide.

use std::sync::{Arc, PoisonError};

use base64::prelude::{BASE64_STANDARD, Engine};
use benchproof_objects::{Id, RelativePath};
use benchproof_rules::TaskVersion;

use crate::cache::Cache;
use crate::listing::Listing;
use crate::page::Picture;
use crate::site::File;

pub(crate) const PREFIX: &str = "regraded/picture-";
const MOST_BYTES: u64 = 4 << 20;
/// Of a task, and of a run.
const MOST_PICTURES: usize = 4;
const ENDINGS: [&str; 3] = ["png", "jpg", "jpeg"];

fn media_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        _ => None,
    }
}

/// The first files that are named like pictures, each with its ending.
fn candidates<'a>(
    listing: &'a Listing<'_>,
) -> impl Iterator<Item = (&'a RelativePath, &'static str, Id)> {
    let named = listing.files.iter().filter_map(|(path, id)| {
        let (_, ending) = path.file_name().rsplit_once('.')?;
        Some((path, ENDINGS.into_iter().find(|it| it.eq_ignore_ascii_case(ending))?, *id))
    });
    named.take(MOST_PICTURES)
}

fn read(listing: &Listing<'_>, id: Id) -> Option<File> {
    let bytes = listing.read(id, MOST_BYTES).ok()?;
    Some(File::new(media_type(&bytes)?, bytes.to_vec()))
}

/// A run's own pictures, which go into its page.
pub(crate) fn within(listing: &Listing<'_>) -> Vec<Picture> {
    let inline = |(path, _, id): (&RelativePath, _, _)| {
        let File { content_type, bytes, .. } = read(listing, id)?;
        let source = format!("data:{content_type};base64,{}", BASE64_STANDARD.encode(bytes));
        Some(Picture { caption: format!("From the run: {path}"), source })
    };
    candidates(listing).filter_map(inline).collect()
}

/// A task's pictures are files of their own, since each of its runs shows them. This calls `each`
/// with the path of every one that it may have, its name in the task, and a way to read it.
fn each_of_task(
    cache: &Cache<'_>,
    version: &TaskVersion,
    mut each: impl FnMut(String, &RelativePath, &dyn Fn() -> Option<File>),
) {
    let Ok(listing) = Listing::with_removed(cache.archive, version.task.files.into()) else {
        return;
    };
    for (number, (name, ending, id)) in candidates(&listing).enumerate() {
        each(path(version.id.into(), number, ending), name, &|| read(&listing, id));
    }
}

fn path(task: Id, number: usize, ending: &str) -> String {
    format!("{PREFIX}{task}-{number}.{ending}")
}

pub(crate) fn possible_paths(task: Id) -> impl Iterator<Item = String> {
    (0..MOST_PICTURES).flat_map(move |number| ENDINGS.map(|ending| path(task, number, ending)))
}

pub(crate) fn paths(cache: &Cache<'_>) -> Vec<String> {
    let mut paths = Vec::new();
    for version in cache.ledger.task_versions() {
        each_of_task(cache, version, |path, _, _| paths.push(path));
    }
    paths
}

pub(crate) fn file(cache: &Cache<'_>, wanted: &str) -> Option<File> {
    let id: Id = wanted.strip_prefix(PREFIX)?.split('-').next()?.parse().ok()?;
    let (version, mut file) =
        (cache.ledger.task_versions().find(|it| Id::from(it.id) == id)?, None);
    each_of_task(cache, version, |path, _, read| {
        if path == wanted {
            file = read();
        }
    });
    file
}

pub(crate) fn of_task(cache: &Cache<'_>, version: &TaskVersion) -> Vec<Picture> {
    let mut known = cache.pictures.lock().unwrap_or_else(PoisonError::into_inner);
    let found = known.entry(version.index).or_insert_with(|| {
        let mut found = Vec::new();
        each_of_task(cache, version, |path, name, read| {
            found.extend(read().map(|_| (path, format!("From the task: {name:.200}"))));
        });
        Arc::from(found)
    });
    found.iter().cloned().map(|(source, caption)| Picture { source, caption }).collect()
}
