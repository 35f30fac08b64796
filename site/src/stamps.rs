//! The [stamps](crate::plan) of the files in a site's folder. Losing them costs only time.

use std::collections::HashMap;
use std::path::Path;
use std::{fs, io};

use benchproof_archive::Log;

pub(crate) const STAMPS: &str = ".benchproof-site.stamps";
/// In place of a length, for a path that turned out to hold no page.
pub(crate) const NO_FILE: u64 = u64::MAX;

/// The length of the file that was written under each stamp. A file of another length has been
/// damaged or replaced since.
#[derive(Default)]
pub(crate) struct Stamps(pub(crate) HashMap<u64, u64>);

impl Stamps {
    /// Reads them and deletes their file, so that a writing that is cut short leaves none.
    pub(crate) fn take(dir: &Path, log: &Log) -> io::Result<Self> {
        let path = dir.join(STAMPS);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            bytes => bytes?,
        };
        fs::remove_file(path)?;
        Ok(Self::parse(&bytes, log).unwrap_or_default())
    }

    /// `None` unless they were made from a log that this one extends.
    fn parse(bytes: &[u8], log: &Log) -> Option<Self> {
        let (size, rest) = bytes.split_first_chunk()?;
        let (root, rest) = rest.split_first_chunk::<32>()?;
        let size = u64::from_le_bytes(*size);
        (size <= log.size() && log.root_at(size) == *root).then_some(())?;
        let pairs = rest.as_chunks().0.as_chunks().0.iter();
        Some(Self(
            pairs
                .map(|[stamp, length]| (u64::from_le_bytes(*stamp), u64::from_le_bytes(*length)))
                .collect(),
        ))
    }

    pub(crate) fn to_bytes(pairs: &[(u64, u64)], log: &Log) -> Vec<u8> {
        let mut bytes = [&log.size().to_le_bytes()[..], &log.root_at(log.size())].concat();
        for (stamp, length) in pairs {
            bytes.extend_from_slice(&stamp.to_le_bytes());
            bytes.extend_from_slice(&length.to_le_bytes());
        }
        bytes
    }
}
