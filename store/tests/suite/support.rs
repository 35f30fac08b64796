use std::fs;
use std::path::{Path, PathBuf};

use benchproof_objects::{AnyLink, Error, Files, Id, Link, Objects, Tree};
use benchproof_store::{Store, pack};
use tempfile::TempDir;

pub(crate) fn new_store() -> (TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::create(folder.path().join("store")).unwrap();
    (folder, store)
}

/// Bytes that do not compress.
pub(crate) fn noise(seed: impl ToString, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    blake3::Hasher::new().update(seed.to_string().as_bytes()).finalize_xof().fill(&mut bytes);
    bytes
}

pub(crate) fn blobs<T: Into<bytes::Bytes>>(all: impl IntoIterator<Item = T>) -> Objects {
    let mut objects = Objects::new();
    for bytes in all {
        objects.put_blob(bytes);
    }
    objects
}

pub(crate) fn files(entries: &[(&str, &str)]) -> Files {
    let mut files = Files::new();
    for (path, text) in entries {
        files.add_file(path, (*text).to_owned()).unwrap();
    }
    files
}

pub(crate) fn put_files(store: &Store, files: &Files) -> Link<Tree> {
    let mut objects = Objects::new();
    let tree = objects.put_files(files).unwrap();
    store.put(&objects).unwrap();
    tree
}

pub(crate) fn packs(area: &Path) -> Vec<PathBuf> {
    let folder = area.join("packs");
    pack::list(&folder)
        .unwrap()
        .into_iter()
        .map(|it| folder.join(benchproof_objects::pack::file_name(it)))
        .collect()
}

pub(crate) fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

/// Changes a byte in the middle of the frame that holds `id`.
pub(crate) fn damage(area: &Path, id: Id) {
    for path in packs(area) {
        for frame in pack::open(&path).unwrap().frames() {
            if frame.objects.iter().any(|(held, _)| *held == id) {
                edit(&path, |bytes| {
                    bytes[(frame.span.start + frame.span.packed / 2) as usize] ^= 1
                });
            }
        }
    }
}

pub(crate) fn gc(store: &Store, roots: &[AnyLink]) -> u64 {
    store.gc(|| Ok::<_, Error>(roots.to_vec()), false).unwrap().objects
}

#[track_caller]
pub(crate) fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, Error>, words: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(words), "{message:?} lacks {words:?}");
}
