//! The store on disk.

mod add;
mod area;
mod check;
mod checkout;
mod copy;
mod filler;
mod frame_cache;
mod gc;
mod index;
mod location;
mod lock;
mod regroup;
mod repair;
mod rewrite;
mod roots;
mod stats;
mod store;

use std::path::Path;
use std::{fs, io};

pub use area::Area;
use benchproof_objects::{Error, Id, Result};
pub use check::{Check, Damage};
pub use gc::Collected;
pub use lock::Hold;
pub use repair::Repair;
pub use stats::{Size, Stats};
pub use store::Store;

/// The ids that name files in `folder`, sorted. A folder that is not there has none.
pub(crate) fn list_ids(folder: &Path, suffix: &str) -> Result<Vec<Id>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(Error::io("list", folder))?,
    };
    let mut ids = Vec::new();
    for entry in entries {
        let name = entry.map_err(Error::io("list", folder))?.file_name();
        ids.extend(name.as_encoded_bytes().strip_suffix(suffix.as_bytes()).and_then(Id::from_hex));
    }
    ids.sort_unstable();
    Ok(ids)
}

fn remove_if_present(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(Error::io("delete", path)(error))
        }
        _ => Ok(()),
    }
}
