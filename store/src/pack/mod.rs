//! Writing packs, and opening those in a folder. They need no store.

pub(crate) mod similar;
mod write;

use std::fs::{self, File};
use std::io::{Seek, SeekFrom};
use std::path::{Path, PathBuf};

use benchproof_objects::pack::{Pack, PackBytes, SUFFIX};
use benchproof_objects::{Error, Id, Result};
pub use similar::sort_by_likeness;
pub use write::{Finished, PackWriter, encode};
pub(crate) use write::{frame_bytes, runs};

/// The file is opened again for each read, so that any number of packs can be open at once.
pub fn open(path: impl Into<PathBuf>) -> Result<Pack> {
    let path = path.into();
    let size = fs::metadata(&path).map_err(Error::io("read", &path))?.len();
    Pack::read_table(bytes_at(path), size)
}

pub(crate) fn bytes_at(path: PathBuf) -> PackBytes {
    PackBytes::new(path.clone(), move |range| {
        let mut file = File::open(&path)?;
        file.seek(SeekFrom::Start(range.start))?;
        Ok(Box::new(file))
    })
}

/// The names of the packs in `folder`, sorted. Other files are passed over.
pub fn list(folder: &Path) -> Result<Vec<Id>> {
    crate::disk::list_ids(folder, SUFFIX)
}
