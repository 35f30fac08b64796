//! [`Files`] to and from tar, which is how they enter and leave a sandbox.

use std::io::{self, Read};

use tar::{Archive, Builder, EntryType, Header};

use crate::files::Budget;
use crate::folder::{refused, utf8};
use crate::{Entry, Error, Files, FilesLimit, RelativePath, Result};

fn tar_error(source: io::Error) -> Error {
    Error::Tar { source }
}

impl Files {
    /// A deterministic archive: sorted, owned by root, dated 1970.
    #[doc(hidden)]
    pub fn to_tar(&self) -> Result<Vec<u8>> {
        let mut archive = Builder::new(Vec::new());
        for (path, entry) in self.iter() {
            let (kind, mode, bytes): (_, _, &[u8]) = match entry {
                Entry::Folder => (EntryType::Directory, 0o755, b""),
                Entry::Symlink { .. } => (EntryType::Symlink, 0o777, b""),
                Entry::File { bytes, executable: true } => (EntryType::Regular, 0o755, bytes),
                Entry::File { bytes, executable: false } => (EntryType::Regular, 0o644, bytes),
            };
            let mut header = Header::new_gnu();
            header.set_entry_type(kind);
            header.set_mode(mode);
            header.set_size(bytes.len() as u64);
            header.set_uid(0);
            header.set_gid(0);
            header.set_mtime(0);
            match entry {
                Entry::Symlink { target } => {
                    archive.append_link(&mut header, path.as_str(), target)
                }
                _ => archive.append_data(&mut header, path.as_str(), bytes),
            }
            .map_err(tar_error)?;
        }
        archive.into_inner().map_err(tar_error)
    }

    /// Reads an untrusted archive. A hard link becomes a copy. Pipes and devices have no content,
    /// and are left out.
    #[doc(hidden)]
    pub fn from_tar(reader: impl Read, limit: FilesLimit) -> Result<Self> {
        let (mut files, mut budget) = (Self::new(), Budget::new(limit));
        // The tar crate reads long names whole, so the stream itself needs a bound too.
        let bound =
            limit.bytes.saturating_add(limit.entries.saturating_add(1).saturating_mul(4096));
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
}

/// `None` for the archive's own top folder, `./`.
fn member_path(path: &std::path::Path) -> Result<Option<RelativePath>> {
    let path = utf8(path)?;
    match path.strip_prefix("./").unwrap_or(path).trim_end_matches('/') {
        "" | "." => Ok(None),
        path => RelativePath::new(path).map(Some),
    }
}
