//! What differs between two nodes, down to the files in the trees that they link to.

use std::collections::{BTreeMap, BTreeSet};

use benchproof_objects::{AnyLink, Error, Id, Node, Result, Source, Tree, TreeItem, outline};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const MAX_COMPARISONS: u64 = 1_000_000;

/// One difference. Field names and file names are joined by `/`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    pub path: String,
    pub before: Option<Side>,
    pub after: Option<Side>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    File(Id),
    Executable(Id),
    Symlink(String),
    /// One that is empty, or whose place something else took.
    Node(Id),
    Withheld(Id),
    Value(Value),
}

impl From<AnyLink> for Side {
    fn from(link: AnyLink) -> Self {
        match link {
            AnyLink::Blob(id) => Self::File(id),
            AnyLink::Node(id) => Self::Node(id),
            AnyLink::Withheld(id) => Self::Withheld(id),
        }
    }
}

/// The changes, sorted by path. Parts with equal ids are not read.
pub fn diff(source: &impl Source, before: AnyLink, after: AnyLink) -> Result<Vec<Change>> {
    let top =
        Change { path: String::new(), before: Some(before.into()), after: Some(after.into()) };
    let (mut waiting, mut changes) = (vec![top], Vec::new());
    for _ in 0..MAX_COMPARISONS {
        let Some(change) = waiting.pop() else { return Ok(changes) };
        let below = (parts(source, &change.before)?, parts(source, &change.after)?);
        let (mut before, mut after) = match below {
            (Some(before), Some(after)) if before != after => (before, after),
            _ => {
                changes.extend((change.before != change.after).then_some(change));
                continue;
            }
        };
        let names: BTreeSet<String> = before.keys().chain(after.keys()).cloned().collect();
        for name in names.into_iter().rev() {
            let (before, after) = (before.remove(&name), after.remove(&name));
            let path =
                if change.path.is_empty() { name } else { format!("{}/{name}", change.path) };
            waiting.extend((before != after).then_some(Change { path, before, after }));
        }
    }
    Err(Error::PastLimit { what: "the diff".to_owned(), limit: MAX_COMPARISONS, unit: "entries" })
}

/// A tree's entries or an object's fields. What is absent has none; a file or value is `None`.
fn parts(source: &impl Source, side: &Option<Side>) -> Result<Option<BTreeMap<String, Side>>> {
    match side {
        None => Ok(Some(BTreeMap::new())),
        Some(Side::Value(value)) => Ok(fields(value)),
        &Some(Side::Node(id)) => {
            let bad = |source| Error::BadNode { id, source };
            let bytes = source.get(id)?;
            let node = outline(&bytes).map_err(bad)?;
            if node.kind != Tree::KIND {
                return Ok(fields(&serde_json::from_slice(&bytes).map_err(|e| bad(e.into()))?));
            }
            let tree: Tree = node.decode().map_err(bad)?;
            let entries = tree.entries().iter();
            Ok(Some(entries.map(|it| (it.name.as_str().to_owned(), item(&it.item))).collect()))
        }
        Some(_) => Ok(None),
    }
}

fn fields(value: &Value) -> Option<BTreeMap<String, Side>> {
    let side = |value: &Value| {
        AnyLink::deserialize(value).map_or_else(|_| Side::Value(value.clone()), Side::from)
    };
    Some(value.as_object()?.iter().map(|(name, value)| (name.clone(), side(value))).collect())
}

fn item(item: &TreeItem) -> Side {
    match item {
        TreeItem::File(blob) => Side::File(blob.id()),
        TreeItem::Executable(blob) => Side::Executable(blob.id()),
        TreeItem::Symlink(target) => Side::Symlink(target.clone()),
        TreeItem::Folder(tree) => Side::Node(tree.id()),
    }
}
