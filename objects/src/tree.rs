use serde::{Deserialize, Serialize};

use crate::{BlobLink, Budget, FilesLimit, Link, Name, Node, RelativePath, Result, Source};

/// One folder, in Nix's model: no owners, times or modes but the executable bit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "UncheckedTree")]
pub struct Tree {
    entries: Vec<TreeEntry>,
}

/// One name in a [`Tree`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TreeEntry {
    pub name: Name,
    pub item: TreeItem,
}

/// What a name in a [`Tree`] stands for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TreeItem {
    File(BlobLink),
    Executable(BlobLink),
    Symlink(String),
    Folder(Link<Tree>),
}

impl TreeItem {
    #[doc(hidden)]
    pub fn file(blob: BlobLink, executable: bool) -> Self {
        if executable { Self::Executable(blob) } else { Self::File(blob) }
    }
}

impl Node for Tree {
    const KIND: &'static str = "tree";
}

impl Tree {
    /// Sorted by name, each name once.
    pub fn entries(&self) -> &[TreeEntry] {
        &self.entries
    }
}

/// Everything in a tree, each folder before its content. A few nodes that link to each other
/// twice can name any number of entries, hence the limit.
pub fn flatten(
    source: &impl Source,
    root: Link<Tree>,
    limit: FilesLimit,
) -> Result<Vec<(RelativePath, TreeItem)>> {
    let (mut items, mut folders) = (Vec::new(), vec![(String::new(), root)]);
    let mut budget = Budget::new(limit);
    while let Some((prefix, tree)) = folders.pop() {
        for TreeEntry { name, item } in source.node(tree)?.entries {
            let path = RelativePath::try_from(format!("{prefix}{}", name.as_str()))?;
            let size = if let TreeItem::Symlink(target) = &item { target.len() } else { 0 };
            budget.spend(&path, size as u64)?;
            if let TreeItem::Folder(below) = item {
                folders.push((format!("{path}/"), below));
            }
            items.push((path, item));
        }
    }
    Ok(items)
}

impl FromIterator<TreeEntry> for Tree {
    /// Of entries with one name, the first is kept.
    fn from_iter<I: IntoIterator<Item = TreeEntry>>(entries: I) -> Self {
        let mut entries: Vec<TreeEntry> = entries.into_iter().collect();
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        entries.dedup_by(|a, b| a.name == b.name);
        Self { entries }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UncheckedTree {
    entries: Vec<TreeEntry>,
}

impl TryFrom<UncheckedTree> for Tree {
    type Error = &'static str;

    fn try_from(UncheckedTree { entries }: UncheckedTree) -> Result<Self, Self::Error> {
        if entries.is_sorted_by(|a, b| a.name < b.name) {
            Ok(Self { entries })
        } else {
            Err("a tree's names must be sorted, and each appear once")
        }
    }
}
