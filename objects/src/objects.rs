use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use bytes::Bytes;

use crate::{
    BlobLink, Entry, Error, Files, Id, Link, Node, RelativePath, Result, Source, Tree, TreeEntry,
    TreeItem, encode,
};

/// Objects in memory: where work is gathered, so that it is stored whole or not at all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Objects(BTreeMap<Id, Bytes>, BTreeMap<Id, Deferred>);

/// A blob whose bytes wait elsewhere, such as in a temporary file.
#[derive(Clone)]
struct Deferred {
    size: u64,
    read: Arc<dyn Fn() -> Result<Bytes> + Send + Sync>,
}

impl fmt::Debug for Deferred {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.size)
    }
}

/// Its id, under which it is kept, says what it holds.
impl PartialEq for Deferred {
    fn eq(&self, other: &Self) -> bool {
        self.size == other.size
    }
}

impl Eq for Deferred {}

impl Objects {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn put_blob(&mut self, bytes: impl Into<Bytes>) -> BlobLink {
        let bytes = bytes.into();
        let id = Id::of(&bytes);
        self.0.insert(id, bytes);
        self.1.remove(&id);
        BlobLink::new(id)
    }

    /// Adds a blob that is read, and checked, each time that it is wanted.
    #[doc(hidden)]
    pub fn put_deferred(
        &mut self,
        id: Id,
        size: u64,
        read: impl Fn() -> Result<Bytes> + Send + Sync + 'static,
    ) {
        if !self.0.contains_key(&id) {
            self.1.insert(id, Deferred { size, read: Arc::new(read) });
        }
    }

    pub fn put_node<T: Node>(&mut self, node: &T) -> Result<Link<T>> {
        let bytes = encode(node).map_err(|source| Error::Encode { kind: T::KIND, source })?;
        Ok(Link::new(self.put_blob(bytes).id()))
    }

    /// Adds every file as a blob, and every folder as a tree.
    pub fn put_files(&mut self, files: &Files) -> Result<Link<Tree>> {
        let mut item = |entry: &Entry| match entry {
            Entry::File { bytes, executable } => {
                Some(TreeItem::file(self.put_blob(bytes.clone()), *executable))
            }
            Entry::Symlink { target } => Some(TreeItem::Symlink(target.clone())),
            Entry::Folder => None,
        };
        let items = files.iter().map(|(path, entry)| (path, item(entry))).collect();
        self.put_trees(items)
    }

    /// Makes the trees above some items. `None` is a folder, which comes before its content.
    #[doc(hidden)]
    pub fn put_trees(
        &mut self,
        items: Vec<(&RelativePath, Option<TreeItem>)>,
    ) -> Result<Link<Tree>> {
        // Backwards, a folder's content is complete by the time the folder itself comes.
        let mut folders: BTreeMap<&str, Vec<TreeEntry>> = BTreeMap::new();
        for (path, item) in items.into_iter().rev() {
            let item = match item {
                Some(item) => item,
                None => TreeItem::Folder(self.put_tree(folders.remove(path.as_str()))?),
            };
            let (parent, name) = path.as_str().rsplit_once('/').unwrap_or(("", path.as_str()));
            let name = name.to_owned().try_into()?;
            folders.entry(parent).or_default().push(TreeEntry { name, item });
        }
        self.put_tree(folders.remove(""))
    }

    fn put_tree(&mut self, entries: Option<Vec<TreeEntry>>) -> Result<Link<Tree>> {
        self.put_node(&entries.into_iter().flatten().collect())
    }

    /// Copies the named objects from `source`.
    #[doc(hidden)]
    pub fn copy(&mut self, source: &impl Source, ids: impl IntoIterator<Item = Id>) -> Result<()> {
        for id in ids {
            self.0.insert(id, source.get(id)?);
            self.1.remove(&id);
        }
        Ok(())
    }

    /// Like [`Self::copy`], but what is deferred stays so.
    #[doc(hidden)]
    pub fn share(&mut self, from: &Self, ids: impl IntoIterator<Item = Id>) -> Result<()> {
        for id in ids {
            match from.1.get(&id) {
                Some(_) if self.0.contains_key(&id) => {}
                Some(deferred) => drop(self.1.insert(id, deferred.clone())),
                None => self.copy(from, [id])?,
            }
        }
        Ok(())
    }

    #[doc(hidden)]
    pub fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
        self.1.extend(other.1);
        self.1.retain(|id, _| !self.0.contains_key(id));
    }

    #[doc(hidden)]
    pub fn retain(&mut self, mut keep: impl FnMut(Id) -> bool) {
        self.0.retain(|id, _| keep(*id));
        self.1.retain(|id, _| keep(*id));
    }

    /// Every object's id and size: first those in memory, then the deferred, which
    /// [`Self::iter`] leaves out.
    #[doc(hidden)]
    pub fn sizes(&self) -> impl Iterator<Item = (Id, u64)> {
        self.iter().map(|(id, bytes)| (id, bytes.len() as u64)).chain(self.deferred())
    }

    #[doc(hidden)]
    pub fn deferred(&self) -> impl Iterator<Item = (Id, u64)> {
        self.1.iter().map(|(id, deferred)| (*id, deferred.size))
    }

    /// Sorted by id.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Id, &Bytes)> {
        self.0.iter().map(|(id, bytes)| (*id, bytes))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty() && self.1.is_empty()
    }
}

impl Source for Objects {
    fn get(&self, id: Id) -> Result<Bytes> {
        let found = match self.1.get(&id) {
            Some(deferred) => Some((deferred.read)()?).filter(|bytes| Id::of(bytes) == id),
            None => self.0.get(&id).cloned(),
        };
        found.ok_or(Error::Missing { id })
    }

    fn contains(&self, id: Id) -> Result<bool> {
        Ok(self.0.contains_key(&id) || self.1.contains_key(&id))
    }

    fn size(&self, id: Id) -> Result<u64> {
        self.1.get(&id).map_or_else(|| Ok(self.get(id)?.len() as u64), |it| Ok(it.size))
    }
}
