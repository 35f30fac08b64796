//! What a submission's trees unfold to. A few small nodes can name one blob any number of times,
//! so this is found from nodes and sizes, before any file is read.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use benchproof_objects::{
    Error, FilesLimit, Held, Id, Link, Node, Result, Source, Tree, TreeItem, flatten, is_bulk,
};
use benchproof_rules::records::{ImageSource, Submission};

use crate::hub::wire::UploadLimit;

/// Repeats may bring a submission to this many times its distinct content, plus `FREE_REPEATS`.
const GROWTH: u64 = 4;
const FREE_REPEATS: FilesLimit = FilesLimit { bytes: 16 << 20, entries: 20_000 };
const MAX_OPENING_BYTES: u64 = 1024;

/// The bytes of all the nodes and files that a submission links to, repeats included. A blob that
/// is absent counts as empty, so this can be asked before the blobs are sent.
pub fn unfolded_bytes(
    submission: &Submission,
    public: &impl Source,
    private: &impl Source,
    limit: UploadLimit,
) -> Result<u64> {
    let (public, private): (&dyn Source, &dyn Source) = (public, private);
    let in_all = FilesLimit { bytes: limit.in_all, ..limit.files };
    let mut distinct =
        Distinct { limit: in_all, bytes: 0, of_nodes: 0, entries: 0, sizes: HashMap::new() };
    // Read as what they should be, or they could link to anything.
    distinct.node(public, submission.statement)?;
    distinct.node(public, submission.agent)?;
    if let Some(requests) = submission.usage.and_then(|usage| usage.requests) {
        distinct.node(public, requests)?;
    }
    let mut held = vec![submission.artifacts, submission.evidence];
    if let Some(image) = submission.image
        && let ImageSource::Host { environment } = distinct.node(public, image)?.source
    {
        held.push(environment.into());
    }
    let trees = held.into_iter().map(|held| locate(held, public, private));
    let trees = trees.collect::<Result<Vec<_>>>()?;
    trees.iter().try_for_each(|(source, tree)| distinct.tree(*source, *tree))?;

    let most = FilesLimit {
        bytes: limit.files.bytes.min(FREE_REPEATS.bytes + GROWTH * distinct.bytes),
        entries: limit.files.entries.min(FREE_REPEATS.entries + GROWTH * distinct.entries),
    };
    // Layers may repeat a chunk at will, as a file of zeros does, since they are never in memory.
    let (mut bytes, mut layers, mut entries) = (distinct.of_nodes, 0, 0);
    for (place, (source, tree)) in trees.into_iter().enumerate() {
        for (path, item) in flatten(&source, tree, most)? {
            entries += 1;
            if let TreeItem::File(blob) | TreeItem::Executable(blob) = item {
                let is_layer = place == 0 && is_bulk(path.as_str());
                *if is_layer { &mut layers } else { &mut bytes } +=
                    distinct.sizes.get(&blob.id()).copied().unwrap_or(0);
            }
            check(bytes, entries, most)?;
            check(bytes + layers, entries, in_all)?;
            if layers > limit.layers {
                let what = "the size of its layers and large artifacts".to_owned();
                return Err(Error::PastLimit { what, limit: limit.layers, unit: "bytes" });
            }
        }
    }
    Ok(bytes + layers)
}

/// A tree, and where its objects are. As in [`Held::files`], a public link never resolves in
/// `private`.
pub(crate) fn locate<'a>(
    held: Held,
    public: &'a dyn Source,
    private: &'a dyn Source,
) -> Result<(&'a dyn Source, Link<Tree>)> {
    let source = held.source(public, private)?;
    if held.is_withheld() && source.size(held.id())? > MAX_OPENING_BYTES {
        let what = "the opening of a commitment".to_owned();
        return Err(Error::PastLimit { what, limit: MAX_OPENING_BYTES, unit: "bytes" });
    }
    Ok((source, held.tree(&source)?))
}

/// Counts each object once.
struct Distinct {
    limit: FilesLimit,
    bytes: u64,
    of_nodes: u64,
    entries: u64,
    sizes: HashMap<Id, u64>,
}

impl Distinct {
    fn count(&mut self, source: &dyn Source, id: Id) -> Result<()> {
        if let Entry::Vacant(unknown) = self.sizes.entry(id) {
            let size = match source.size(id) {
                Err(Error::Missing { .. }) => return Ok(()),
                size => size?,
            };
            unknown.insert(size);
            self.bytes = self.bytes.saturating_add(size);
        }
        check(self.bytes, self.entries, self.limit)
    }

    fn node<T: Node>(&mut self, source: &dyn Source, link: Link<T>) -> Result<T> {
        let before = self.bytes;
        self.count(source, link.id())?;
        self.of_nodes += self.bytes - before;
        Source::node(&source, link)
    }

    fn tree(&mut self, source: &dyn Source, root: Link<Tree>) -> Result<()> {
        let (mut waiting, mut seen) = (vec![root], HashSet::new());
        while let Some(link) = waiting.pop() {
            if !seen.insert(link.id()) {
                continue;
            }
            for entry in self.node(source, link)?.entries() {
                self.entries += 1;
                match &entry.item {
                    TreeItem::File(blob) | TreeItem::Executable(blob) => {
                        self.count(source, blob.id())?;
                    }
                    TreeItem::Folder(below) => waiting.push(*below),
                    TreeItem::Symlink(_) => {}
                }
            }
        }
        Ok(())
    }
}

fn check(bytes: u64, entries: u64, most: FilesLimit) -> Result<()> {
    let (limit, unit) = if bytes > most.bytes {
        (most.bytes, "bytes")
    } else if entries > most.entries {
        (most.entries, "entries")
    } else {
        return Ok(());
    };
    let what = "what the submission unfolds to, repeats included,".to_owned();
    Err(Error::PastLimit { what, limit, unit })
}
