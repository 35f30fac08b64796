//! Unpacking gzip, tar and zip files.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path};

use zip::ZipArchive;

use super::error::CollectError;

pub(super) const MAX_UNPACKED_BYTES: u64 = 8 << 30;
pub(super) const MAX_ENTRIES: usize = 2_000_000;

pub(super) fn is_tar(head: &[u8]) -> bool {
    head.get(257..262) == Some(b"ustar")
}

/// Writes only regular files, and only within its folder.
pub(super) struct Unpacker<'a> {
    folder: &'a Path,
    bytes: u64,
    entries: usize,
}

impl<'a> Unpacker<'a> {
    pub(super) fn new(folder: &'a Path) -> Self {
        Self { folder, bytes: 0, entries: 0 }
    }

    pub(super) fn tar(mut self, from: impl Read) -> Result<(), CollectError> {
        for entry in tar::Archive::new(from).entries()? {
            let entry = entry?;
            if entry.header().entry_type().is_file() {
                let (name, size) = (entry.path()?.into_owned(), entry.size());
                self.file(&name, size, entry)?;
            }
        }
        Ok(())
    }

    pub(super) fn zip(mut self, zip: &mut ZipArchive<File>) -> Result<(), CollectError> {
        for index in 0..zip.len() {
            let entry = zip.by_index(index)?;
            if entry.is_file() {
                let (name, size) = (entry.name()?.replace('\\', "/"), entry.size());
                self.file(Path::new(&name), size, entry)?;
            }
        }
        Ok(())
    }

    /// `stated_size` lets a file that is too large be refused unread.
    pub(super) fn file(
        &mut self,
        name: &Path,
        stated_size: u64,
        content: impl Read,
    ) -> Result<(), CollectError> {
        let (room, name) =
            (MAX_UNPACKED_BYTES - self.bytes, name.strip_prefix("/").unwrap_or(name));
        self.entries += 1;
        if stated_size > room || self.entries > MAX_ENTRIES {
            return Err(CollectError::TooMuchPacked);
        }
        if !name.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir)) {
            return Err(CollectError::Name(format!("{name:?} leads out of the archive")));
        }
        // macOS adds these beside each file.
        if name.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"._")) {
            return Ok(());
        }
        let path = self.folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(self.folder))?;
        self.bytes += io::copy(&mut content.take(room + 1), &mut File::create(path)?)?;
        if self.bytes > MAX_UNPACKED_BYTES { Err(CollectError::TooMuchPacked) } else { Ok(()) }
    }
}
