//! [`Files`] as tar, which is what a bundle holds, and how files enter a sandbox.

use std::io::{self, Write};

use tar::{Builder, EntryType, Header};

use crate::{Entry, Error, Files, Result};

fn tar_error(source: io::Error) -> Error {
    Error::Tar { source }
}

impl Files {
    /// A deterministic archive: sorted, owned by root, dated 1970.
    #[doc(hidden)]
    pub fn to_tar(&self) -> Result<Vec<u8>> {
        let mut archive = Builder::new(Vec::new());
        self.iter().try_for_each(|(path, entry)| append(&mut archive, path.as_str(), entry))?;
        archive.into_inner().map_err(tar_error)
    }
}

pub(crate) fn append(archive: &mut Builder<impl Write>, path: &str, entry: &Entry) -> Result<()> {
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
        Entry::Symlink { target } => archive.append_link(&mut header, path, target),
        _ => archive.append_data(&mut header, path, bytes),
    }
    .map_err(tar_error)
}
