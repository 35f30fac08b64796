//! A file of pages, found by their hashes.
//!
//! It starts with where its directory is. A writer appends new pages and a new directory, and then
//! changes that start. Nothing else is ever overwritten, so a reader needs no lock however long it
//! lives. When most of the file is out of date, a new one takes its name.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use benchproof_objects::{AnyPage, Id};
use benchproof_store::Hold;

/// Room for a [`Row`].
const START_BYTES: usize = 64;
/// A file may be this much larger than twice what it needs.
const SPARE_BYTES: u64 = 8 << 20;

/// The hash of some bytes, their offset and their length.
type Row = (Id, u64, u64);

pub(super) struct PageFile {
    file: File,
    size: u64,
    /// Sorted.
    directory: Vec<Row>,
}

impl PageFile {
    /// With the root that was written last. `None` if it is absent or damaged.
    pub(super) fn open(path: &Path) -> Option<(Self, Vec<u8>)> {
        let (file, mut start) = (File::open(path).ok()?, [0; START_BYTES]);
        file.read_exact_at(&mut start, 0).ok()?;
        let size = file.metadata().ok()?.len();
        let opened = Self { file, size, directory: Vec::new() };
        let last = opened.read_row(postcard::from_bytes(&start).ok()?)?;
        let (directory, root) = postcard::take_from_bytes(&last).ok()?;
        Some((Self { directory, ..opened }, root.to_vec()))
    }

    /// `None` if it is absent or damaged.
    pub(super) fn read(&self, name: Id) -> Option<Vec<u8>> {
        self.read_row(self.row(name)?)
    }

    fn row(&self, name: Id) -> Option<Row> {
        Some(self.directory[self.directory.binary_search_by_key(&name, |row| row.0).ok()?])
    }

    fn read_row(&self, (name, offset, length): Row) -> Option<Vec<u8>> {
        let mut bytes = vec![0; Some(length).filter(|length| *length <= self.size)? as usize];
        self.file.read_exact_at(&mut bytes, offset).ok()?;
        (Id::of(&bytes) == name).then_some(bytes)
    }
}

/// `root` is called once every page has its name. Fails if another process is writing.
pub(super) fn write(
    path: &Path,
    pages: &[&dyn AnyPage],
    root: impl FnOnce() -> Option<Vec<u8>>,
) -> io::Result<()> {
    let lock = Hold::try_exclusive(&path.with_added_extension("lock"));
    let _alone = lock.map_err(io::Error::other)?.ok_or(io::ErrorKind::WouldBlock)?;
    let is_lean = |old: &PageFile| {
        old.size <= 2 * old.directory.iter().map(|row| row.2).sum::<u64>() + SPARE_BYTES
    };
    if let Some(old) = PageFile::open(path).map(|(old, _)| old).filter(is_lean) {
        return append(&File::options().write(true).open(path)?, Some(&old), pages, root);
    }
    // One name, so that the next writer takes over what a killed one has left.
    let staged = path.with_added_extension("new");
    let written = append(&File::create(&staged)?, None, pages, root);
    written.and_then(|()| fs::rename(&staged, path)).inspect_err(|_| drop(fs::remove_file(staged)))
}

fn append(
    file: &File,
    old: Option<&PageFile>,
    pages: &[&dyn AnyPage],
    root: impl FnOnce() -> Option<Vec<u8>>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 20, file);
    let mut end = out.seek(SeekFrom::Start(old.map_or(START_BYTES as u64, |old| old.size)))?;
    let mut put = |name: Id, bytes: &[u8]| {
        let row = (name, end, bytes.len() as u64);
        end += row.2;
        out.write_all(bytes).map(|()| row)
    };
    let mut directory: BTreeMap<Id, Row> = BTreeMap::new();
    for page in pages {
        let known = |name| directory.get(&name).copied().or_else(|| old?.row(name));
        let row = match page.name().and_then(known) {
            Some(row) => row,
            None => {
                let (name, bytes) = page.encode().ok_or(io::ErrorKind::InvalidData)?;
                known(name).map_or_else(|| put(name, &bytes), Ok)?
            }
        };
        directory.insert(row.0, row);
    }
    let rows: Vec<Row> = directory.into_values().collect();
    let mut last = postcard::to_allocvec(&rows).map_err(io::Error::other)?;
    last.extend(root().ok_or(io::ErrorKind::InvalidData)?);
    let start = postcard::to_allocvec(&put(Id::of(&last), &last)?).map_err(io::Error::other)?;
    out.flush()?;
    // Or a power cut could leave a directory of pages that are not there.
    file.sync_data()?;
    file.write_all_at(&start, 0)
}
