use bytes::Bytes;

use crate::{
    BlobLink, Budget, Entry, Error, Files, FilesLimit, Id, Link, Node, Result, Tree, TreeItem,
    decode, flatten,
};

/// Somewhere that objects can be read from.
pub trait Source: Sync {
    /// The object's bytes, already checked against `id`, or [`Error::Missing`].
    fn get(&self, id: Id) -> Result<Bytes>;

    /// Whether the object is here. It is not read, so it may yet prove damaged.
    fn contains(&self, id: Id) -> Result<bool>;

    /// The object's size in bytes. A store finds it without reading the object.
    #[doc(hidden)]
    fn size(&self, id: Id) -> Result<u64> {
        Ok(self.get(id)?.len() as u64)
    }

    /// Puts `ids` in the order in which they are quickest to read.
    #[doc(hidden)]
    fn sort_for_reading(&self, _ids: &mut [Id]) {}

    /// A blob's bytes.
    fn blob(&self, link: BlobLink) -> Result<Bytes> {
        self.get(link.id())
    }

    /// Reads a node, which must be canonical, and of `T`'s kind and version.
    fn node<T: Node>(&self, link: Link<T>) -> Result<T>
    where
        Self: Sized,
    {
        decode(&self.get(link.id())?).map_err(|source| Error::BadNode { id: link.id(), source })
    }

    /// A whole tree in memory, up to 1 GiB and 200,000 entries.
    fn files(&self, tree: Link<Tree>) -> Result<Files>
    where
        Self: Sized,
    {
        files_where(self, tree, |_| true)
    }
}

pub(crate) fn files_where(
    source: &impl Source,
    tree: Link<Tree>,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Files> {
    let limit = FilesLimit::default();
    let (mut files, mut budget) = (Files::new(), Budget::new(limit));
    for (path, item) in flatten(source, tree, limit)? {
        let executable = matches!(item, TreeItem::Executable(_));
        let (size, entry) = match item {
            _ if !is_wanted(path.as_str()) => continue,
            TreeItem::File(blob) | TreeItem::Executable(blob) => {
                let bytes = source.blob(blob)?;
                (bytes.len(), Entry::File { bytes, executable })
            }
            TreeItem::Symlink(target) => (target.len(), Entry::Symlink { target }),
            TreeItem::Folder(_) => (0, Entry::Folder),
        };
        budget.spend(&path, size as u64)?;
        files.insert(path, entry)?;
    }
    Ok(files)
}

impl<S: Source + ?Sized> Source for &S {
    fn get(&self, id: Id) -> Result<Bytes> {
        (**self).get(id)
    }

    fn contains(&self, id: Id) -> Result<bool> {
        (**self).contains(id)
    }

    fn size(&self, id: Id) -> Result<u64> {
        (**self).size(id)
    }

    fn sort_for_reading(&self, ids: &mut [Id]) {
        (**self).sort_for_reading(ids);
    }
}

/// Reads from the first source, then from the second.
#[derive(Clone, Copy, Debug)]
pub struct Layered<A, B>(pub A, pub B);

impl<A: Source, B: Source> Source for Layered<A, B> {
    fn get(&self, id: Id) -> Result<Bytes> {
        match self.0.get(id) {
            Err(Error::Missing { .. }) => self.1.get(id),
            found => found,
        }
    }

    fn contains(&self, id: Id) -> Result<bool> {
        Ok(self.0.contains(id)? || self.1.contains(id)?)
    }

    fn size(&self, id: Id) -> Result<u64> {
        match self.0.size(id) {
            Err(Error::Missing { .. }) => self.1.size(id),
            found => found,
        }
    }
}
