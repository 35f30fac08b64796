//! Reading a tar archive, which is how files leave a sandbox.

use std::io::{self, Read};

use benchproof_objects::{Budget, Entry, Error, Files, FilesLimit, RelativePath, Result};
use tar::{Archive, EntryType};

use crate::folder::{refused, utf8};

fn tar_error(source: io::Error) -> Error {
    Error::Tar { source }
}

pub(crate) fn read(reader: impl Read, limit: FilesLimit) -> Result<Files> {
    let (mut files, mut budget) = (Files::new(), Budget::new(limit));
    // The tar crate reads long names whole, so the stream itself needs a bound too.
    let bound = limit.bytes.saturating_add(limit.entries.saturating_add(1).saturating_mul(4096));
    for found in Archive::new(reader.take(bound)).entries().map_err(tar_error)? {
        let mut found = found.map_err(tar_error)?;
        let Some(path) = member_path(&found.path().map_err(tar_error)?)? else { continue };
        let target = found.link_name().map_err(tar_error)?.unwrap_or_default().into_owned();
        let size = found.size().saturating_add(target.as_os_str().len() as u64);
        budget.spend_with_parents(&files, &path, size)?;
        let entry = match found.header().entry_type() {
            EntryType::Directory => Entry::Folder,
            EntryType::Symlink => Entry::Symlink { target: utf8(&target)?.to_owned() },
            EntryType::Link => {
                let original = member_path(&target)?.and_then(|to| files.get(to.as_str()));
                let Some(copy @ Entry::File { bytes, .. }) = original else {
                    return Err(refused(&target, "a hard link leads to no earlier file"));
                };
                budget.spend(&path, bytes.len() as u64)?;
                copy.clone()
            }
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                let executable = found.header().mode().map_err(tar_error)? & 0o100 != 0;
                let mut bytes = Vec::new();
                found.read_to_end(&mut bytes).map_err(tar_error)?;
                if bytes.len() as u64 != found.size() {
                    return Err(tar_error(io::ErrorKind::UnexpectedEof.into()));
                }
                Entry::File { bytes: bytes.into(), executable }
            }
            _ => continue,
        };
        files.insert(path, entry)?;
    }
    Ok(files)
}

/// `None` for the archive's own top folder, `./`.
fn member_path(path: &std::path::Path) -> Result<Option<RelativePath>> {
    let path = utf8(path)?;
    match path.strip_prefix("./").unwrap_or(path).trim_end_matches('/') {
        "" | "." => Ok(None),
        path => RelativePath::new(path).map(Some),
    }
}
