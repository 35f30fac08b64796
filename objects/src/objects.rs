use std::collections::BTreeMap;

use bytes::Bytes;

use crate::{
    BlobLink, Entry, Error, Files, Id, Link, Node, RelativePath, Result, Source, Tree, TreeEntry,
    TreeItem, encode,
};

/// Objects in memory: where work is gathered, so that it is stored whole or not at all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Objects(BTreeMap<Id, Bytes>);

impl Objects {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn put_blob(&mut self, bytes: impl Into<Bytes>) -> BlobLink {
        let bytes = bytes.into();
        let id = Id::of(&bytes);
        self.0.insert(id, bytes);
        BlobLink::new(id)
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
        }
        Ok(())
    }

    #[doc(hidden)]
    pub fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    #[doc(hidden)]
    pub fn retain(&mut self, mut keep: impl FnMut(Id) -> bool) {
        self.0.retain(|id, _| keep(*id));
    }

    /// Sorted by id.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Id, &Bytes)> {
        self.0.iter().map(|(id, bytes)| (*id, bytes))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Source for Objects {
    fn get(&self, id: Id) -> Result<Bytes> {
        self.0.get(&id).cloned().ok_or(Error::Missing { id })
    }

    fn contains(&self, id: Id) -> Result<bool> {
        Ok(self.0.contains_key(&id))
    }
}
