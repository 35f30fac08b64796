//! The files of a stranger's tree. A few small nodes can name one blob, or one folder, any number
//! of times, so a blob is read only when it is wanted, and then once.

use std::collections::{BTreeMap, BTreeSet};

use benchproof_archive::Archive;
use benchproof_objects::{
    Entry, Error, Files, FilesLimit, Held, Id, Link, RelativePath, Result, Source, Tree, TreeItem,
    flatten, is_bulk,
};
use benchproof_store::{Bytes, Store};

/// How many entries a tree may have beyond those that its nodes spell out.
const MOST_REPEATED_ENTRIES: u64 = 1000;

pub(crate) struct Listing<'a> {
    archive: &'a Archive,
    /// Its regular files, but for layers and recorded downloads.
    pub(crate) files: BTreeMap<RelativePath, Id>,
}

impl<'a> Listing<'a> {
    /// Never reads the private area. Fails if the log has removed one of the files, although the
    /// store may not have erased it yet.
    pub(crate) fn of(archive: &'a Archive, tree: Held) -> Result<Self> {
        let listing = Self::with_removed(archive, tree)?;
        listing.files.values().try_for_each(|id| listing.refuse_removed(*id))?;
        Ok(listing)
    }

    /// A file that has been removed is listed, and cannot be read.
    pub(crate) fn with_removed(archive: &'a Archive, tree: Held) -> Result<Self> {
        let (store, mut files) = (archive.store(), BTreeMap::new());
        let root = tree.tree(store)?;
        let most = FilesLimit::default();
        let entries = most.entries.min(spelt_out(store, root)? + MOST_REPEATED_ENTRIES);
        for (path, item) in flatten(store, root, FilesLimit { entries, ..most })? {
            if let TreeItem::File(blob) | TreeItem::Executable(blob) = item
                && !is_bulk(path.as_str())
            {
                files.insert(path, blob.id());
            }
        }
        Ok(Self { archive, files })
    }

    fn refuse_removed(&self, id: Id) -> Result<()> {
        match self.archive.ledger().removed().contains(&id) {
            true => Err(Error::Removed { id }),
            false => Ok(()),
        }
    }

    /// The file of this name that lies highest in the tree.
    pub(crate) fn topmost(&self, name: &str) -> Option<Id> {
        let named = self.files.iter().filter(|(path, _)| path.file_name() == name);
        named.min_by_key(|(path, _)| path.as_str().matches('/').count()).map(|(_, id)| *id)
    }

    pub(crate) fn size_of(&self, id: Id) -> Option<u64> {
        self.archive.store().size_of(id).ok()
    }

    /// Fails before reading if the blob is larger than `limit`.
    pub(crate) fn read(&self, id: Id, limit: u64) -> Result<Bytes> {
        self.refuse_removed(id)?;
        if self.archive.store().size_of(id)? > limit {
            return Err(Error::PastLimit { what: id.to_string(), limit, unit: "bytes" });
        }
        self.archive.store().get(id)
    }

    /// Fails before reading if they hold more than `limit` bytes in all.
    pub(crate) fn read_all(&self, limit: u64) -> Result<Files> {
        let mut total = 0_u64;
        for id in self.files.values() {
            total = total.saturating_add(self.archive.store().size_of(*id)?);
            if total > limit {
                return Err(Error::PastLimit { what: "the tree".into(), limit, unit: "bytes" });
            }
        }
        let (mut files, mut read) = (Files::new(), BTreeMap::new());
        for (path, id) in &self.files {
            let bytes = read.get(id).cloned().map_or_else(|| self.archive.store().get(*id), Ok)?;
            read.insert(id, bytes.clone());
            files.insert(path.clone(), Entry::File { bytes, executable: false })?;
        }
        Ok(files)
    }
}

/// The entries of a tree's nodes, with each node counted once.
fn spelt_out(store: &Store, root: Link<Tree>) -> Result<u64> {
    let (mut count, mut seen, mut waiting) = (0, BTreeSet::new(), vec![root]);
    while let Some(tree) = waiting.pop().filter(|_| count < FilesLimit::default().entries) {
        for entry in store.node(tree)?.entries() {
            count += 1;
            match &entry.item {
                TreeItem::Folder(below) if seen.insert(below.id()) => waiting.push(*below),
                _ => {}
            }
        }
    }
    Ok(count)
}
