use std::collections::BTreeMap;
use std::ops::Bound;

use bytes::Bytes;

use crate::{Error, RelativePath, Result};

/// What lies at one path of a [`Files`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    File { bytes: Bytes, executable: bool },
    Symlink { target: String },
    Folder,
}

/// A folder's whole content, in memory. Every entry's parent is a folder in it, so no path passes
/// through a symlink. Cloning does not copy the files' bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Files(BTreeMap<RelativePath, Entry>);

impl Files {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an entry and its parents. It may replace a file or symlink, but not a folder.
    pub fn insert(&mut self, path: RelativePath, entry: Entry) -> Result<()> {
        let clash = |path: &RelativePath| Error::BadPath {
            path: path.to_string(),
            reason: "it is both a folder and a file or symlink",
        };
        if let Some(parent) = path.parent() {
            match self.0.get(&parent) {
                Some(Entry::Folder) => {}
                Some(_) => return Err(clash(&parent)),
                None => self.insert(parent, Entry::Folder)?,
            }
        }
        if self.0.get(&path).is_some_and(|old| (*old == Entry::Folder) != (entry == Entry::Folder))
        {
            return Err(clash(&path));
        }
        self.0.insert(path, entry);
        Ok(())
    }

    pub fn add_file(&mut self, path: &str, bytes: impl Into<Bytes>) -> Result<()> {
        let file = Entry::File { bytes: bytes.into(), executable: false };
        self.insert(RelativePath::new(path)?, file)
    }

    pub fn add_executable(&mut self, path: &str, bytes: impl Into<Bytes>) -> Result<()> {
        let file = Entry::File { bytes: bytes.into(), executable: true };
        self.insert(RelativePath::new(path)?, file)
    }

    /// Adds all of `files` under `folder`, or at the top if `folder` is empty.
    #[doc(hidden)]
    pub fn add_folder(&mut self, folder: &str, files: &Self) -> Result<()> {
        let mut prefix = String::new();
        if !folder.is_empty() {
            self.insert(RelativePath::new(folder)?, Entry::Folder)?;
            prefix = format!("{folder}/");
        }
        files.iter().try_for_each(|(path, entry)| {
            self.insert(format!("{prefix}{path}").try_into()?, entry.clone())
        })
    }

    pub fn get(&self, path: &str) -> Option<&Entry> {
        self.0.get(path)
    }

    /// The bytes of a regular file. Symlinks are not followed.
    pub fn file(&self, path: &str) -> Option<&Bytes> {
        match self.get(path)? {
            Entry::File { bytes, .. } => Some(bytes),
            _ => None,
        }
    }

    /// What lies under `folder`, with paths relative to it. Empty if there is no such folder.
    #[doc(hidden)]
    pub fn folder(&self, folder: &str) -> Self {
        let prefix = format!("{folder}/");
        let from = self.0.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
        let below = from.map_while(|(path, entry)| {
            Some((RelativePath::new(path.as_str().strip_prefix(&prefix)?).ok()?, entry.clone()))
        });
        Self(below.collect())
    }

    /// The entries that `keep` accepts, with their parents.
    #[doc(hidden)]
    pub fn filter(&self, mut keep: impl FnMut(&RelativePath, &Entry) -> bool) -> Self {
        let mut kept = BTreeMap::new();
        for (path, entry) in self.iter().filter(|(path, entry)| keep(path, entry)) {
            let parents = std::iter::successors(path.parent(), RelativePath::parent);
            for parent in parents {
                if kept.insert(parent, Entry::Folder).is_some() {
                    break;
                }
            }
            kept.insert(path.clone(), entry.clone());
        }
        Self(kept)
    }

    /// Every entry, sorted by path, so a folder comes before its content.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&RelativePath, &Entry)> {
        self.0.iter()
    }

    #[doc(hidden)]
    pub fn regular_files(&self) -> impl Iterator<Item = (&RelativePath, &Bytes)> {
        self.iter().filter_map(|(path, entry)| match entry {
            Entry::File { bytes, .. } => Some((path, bytes)),
            _ => None,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// How much may be read into a [`Files`]. All paths together may have 512 bytes for each of `entries`.
#[derive(Clone, Copy, Debug)]
pub struct FilesLimit {
    pub bytes: u64,
    pub entries: u64,
}

impl Default for FilesLimit {
    fn default() -> Self {
        Self { bytes: 1 << 30, entries: 200_000 }
    }
}

const PATH_BYTES_PER_ENTRY: u64 = 512;

/// Counts entries against a limit before their bytes are read.
pub struct Budget {
    limit: FilesLimit,
    bytes: u64,
    entries: u64,
    path_bytes: u64,
}

impl Budget {
    pub fn new(limit: FilesLimit) -> Self {
        Self { limit, bytes: 0, entries: 0, path_bytes: 0 }
    }

    /// For an archive's member, whose name alone can bring 127 folders into `files`.
    pub fn spend_with_parents(
        &mut self,
        files: &Files,
        path: &RelativePath,
        bytes: u64,
    ) -> Result<()> {
        std::iter::successors(path.parent(), RelativePath::parent)
            .take_while(|parent| files.get(parent.as_str()).is_none())
            .try_for_each(|parent| self.spend(&parent, 0))?;
        self.spend(path, bytes)
    }

    pub fn spend(&mut self, path: &RelativePath, bytes: u64) -> Result<()> {
        self.bytes = self.bytes.saturating_add(bytes);
        self.entries += 1;
        self.path_bytes += path.as_str().len() as u64;
        let most_path_bytes = self.limit.entries.saturating_mul(PATH_BYTES_PER_ENTRY);
        let (limit, unit) = if self.bytes > self.limit.bytes {
            (self.limit.bytes, "bytes")
        } else if self.entries > self.limit.entries {
            (self.limit.entries, "entries")
        } else if self.path_bytes > most_path_bytes {
            (most_path_bytes, "bytes of paths")
        } else {
            return Ok(());
        };
        let what = format!("with {:?}, the folder", format!("{path:.200}"));
        Err(Error::PastLimit { what, limit, unit })
    }
}
