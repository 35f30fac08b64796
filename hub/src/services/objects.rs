//! Serving the log and what it links to. Nothing else in the store is ever served.

use std::collections::{HashSet, VecDeque};
use std::path::Path;
use std::sync::{Arc, Mutex};

use benchproof_archive::hub::wire::{CHECKPOINT_FILE, LEAVES_FILE, RECEIPT_FILE};
use benchproof_objects::{AnyLink, Bundle, Error, Id, Objects, Source, outline};
use benchproof_signer::{Attestation, Leaf};
use benchproof_store::{Area, Store};

use super::large_objects::{BundleFile, LargeObjects};
use crate::problem::{Refused, Reply};
use crate::state::{SharedArchive, locked};

const PAGE_ENTRIES: usize = 4096;
/// An answer is closed at this much, but has room for one record or object of any size.
const ANSWER_BYTES: u64 = 8 << 20;
const ANSWER_OBJECTS: usize = 50_000;
/// Of the nodes below one record, no more than this comes with it.
const ENTRY_BYTES: u64 = 256 << 10;
const ENTRY_NODES: usize = 256;

#[derive(Default)]
pub(crate) struct PublicObjects(Mutex<LogClosure>);

/// The closure of the log's first `size` entries. It is extended when someone asks for an object.
#[derive(Default)]
struct LogClosure {
    size: usize,
    nodes: HashSet<Id>,
    blobs: HashSet<Id>,
    /// Nodes that could not be read. They are tried again, since a repair may bring them back.
    unread: Vec<Id>,
}

pub(crate) enum Bundled {
    InMemory(Vec<u8>),
    OnDisk(Arc<BundleFile>),
}

/// Entries on their way into one answer.
#[derive(Default)]
struct Page {
    objects: Objects,
    seen: HashSet<Id>,
    bytes: u64,
}

/// A bundle of as many entries as fit, with their leaves and the checkpoint.
pub(crate) fn page_of_entries(shared: &SharedArchive, from: usize) -> Reply<Vec<u8>> {
    let archive = shared.read();
    let leaves = archive.log().leaves().since(from).take(PAGE_ENTRIES);
    let leaves: Vec<Leaf> = leaves.copied().collect();
    let checkpoint = archive.log().checkpoint().to_string();
    drop(archive);

    let (mut page, mut sent) = (Page::default(), Vec::new());
    for leaf in leaves {
        page.add(shared.store(), leaf.attestation)?;
        sent.extend(leaf.encode());
        if page.bytes >= ANSWER_BYTES || page.seen.len() >= ANSWER_OBJECTS {
            break;
        }
    }
    let mut bundle = Bundle { objects: page.objects, ..Bundle::default() };
    bundle.attachments.add_file(LEAVES_FILE, sent)?;
    bundle.attachments.add_file(CHECKPOINT_FILE, checkpoint)?;
    Ok(bundle.to_bytes()?)
}

pub(crate) fn record_with_receipt(shared: &SharedArchive, id: Id) -> Reply<Vec<u8>> {
    let archive = shared.read();
    let index = archive.ledger().position(id);
    let index = index.ok_or_else(|| Refused::not_found(format_args!("record {id}")))?;
    let receipt = archive.log().receipt(index).map_err(Refused::fault)?;
    drop(archive);
    let (mut page, roots) = (Page::default(), vec![receipt.leaf.attestation]);
    page.add(shared.store(), receipt.leaf.attestation)?;
    let mut bundle = Bundle { roots, objects: page.objects, ..Bundle::default() };
    bundle.attachments.add_file(RECEIPT_FILE, receipt.to_string())?;
    Ok(bundle.to_bytes()?)
}

/// As many of `ids` as fit. It is empty only if the hub has none of them.
/// A large one comes alone, by way of `folder`.
pub(crate) fn bundle_of(
    area: &Area,
    ids: Vec<Id>,
    large: &LargeObjects,
    folder: &Path,
) -> Reply<Bundled> {
    let (mut bundle, mut bytes) = (Bundle::default(), 0);
    for id in ids {
        let Some(size) = unless_lost(area.size_of(id))? else { continue };
        if bytes + size <= ANSWER_BYTES {
            if let Some(object) = unless_lost(area.get(id))? {
                bytes += size;
                bundle.objects.put_blob(object);
            }
        } else if !bundle.objects.is_empty() {
            break;
        } else if let Some(file) = unless_lost(large.bundle(area, id, folder))? {
            return Ok(Bundled::OnDisk(file));
        }
    }
    Ok(Bundled::InMemory(bundle.to_bytes()?))
}

/// A fault that may pass is an error, so that no client takes it for a loss.
fn unless_lost<T>(read: Result<T, Error>) -> Reply<Option<T>> {
    match read {
        Err(Error::Missing { .. } | Error::Removed { .. }) => Ok(None),
        Err(error @ (Error::Damaged { .. } | Error::BadPack { .. })) => {
            tracing::error!(%error, "an object is damaged");
            Ok(None)
        }
        found => found.map(Some).map_err(Refused::fault),
    }
}

/// An attestation, and the id of its record.
fn attested(store: &Store, attestation: Id) -> Reply<(axum::body::Bytes, Id)> {
    let envelope = store.get(attestation).map_err(Refused::fault)?;
    let record = Attestation::parse(&envelope).map_err(Refused::fault)?.subject();
    Ok((envelope, record))
}

fn links_of(node: &[u8]) -> Reply<Vec<AnyLink>> {
    Ok(outline(node).map_err(Refused::fault)?.links)
}

impl Page {
    /// Adds an attestation, its record, and the nearest nodes below that.
    fn add(&mut self, store: &Store, attestation: Id) -> Reply<()> {
        let (envelope, record) = attested(store, attestation)?;
        let record = store.get(record).map_err(Refused::fault)?;
        let mut waiting = VecDeque::from(links_of(&record)?);
        self.bytes += (envelope.len() + record.len()) as u64;
        self.seen.extend([envelope, record].map(|bytes| self.objects.put_blob(bytes).id()));
        let (most_bytes, most_nodes) = (self.bytes + ENTRY_BYTES, self.seen.len() + ENTRY_NODES);
        while let Some(link) = waiting.pop_front().filter(|_| self.seen.len() < most_nodes) {
            if let AnyLink::Node(id) = link
                && self.seen.insert(id)
                && unless_lost(store.public().size_of(id))?
                    .is_some_and(|size| self.bytes + size <= most_bytes)
                && let Some(node) = unless_lost(store.get(id))?
            {
                self.bytes += node.len() as u64;
                waiting.extend(links_of(&node)?);
                self.objects.put_blob(node);
            }
        }
        Ok(())
    }
}

impl PublicObjects {
    /// Refuses an id that no entry links to in public, and leaves out the removed blobs.
    pub(crate) fn to_serve(&self, shared: &SharedArchive, ids: Vec<Id>) -> Reply<Vec<Id>> {
        let (mut closure, mut served) = (locked(&self.0), Vec::new());
        closure.walk(shared.store(), None)?;
        for id in ids {
            // A node is served even if a record calls it removed: the log cannot be read without it.
            let is_removed = shared.read().ledger().removed().contains(&id);
            let is_served =
                |it: &LogClosure| it.nodes.contains(&id) || (!is_removed && it.blobs.contains(&id));
            while !is_served(&closure) && closure.read_on(shared)? {}
            if is_served(&closure) {
                served.push(id);
            } else if !closure.blobs.contains(&id) {
                return Err(Refused::not_found(format_args!("public object {id}")));
            }
        }
        Ok(served)
    }
}

impl LogClosure {
    /// Adds the next entry, if there is one.
    fn read_on(&mut self, shared: &SharedArchive) -> Reply<bool> {
        let record = shared.read().ledger().entries().get(self.size).map(|entry| entry.id);
        let Some(record) = record else { return Ok(false) };
        self.size += 1;
        self.nodes.insert(record);
        self.walk(shared.store(), Some(record)).map(|()| true)
    }

    /// Walks below `record`, or else below the nodes that could not be read before.
    fn walk(&mut self, store: &Store, record: Option<Id>) -> Reply<()> {
        let mut waiting = record.map_or_else(|| std::mem::take(&mut self.unread), |id| vec![id]);
        while let Some(id) = waiting.pop() {
            let links =
                unless_lost(store.get(id)).and_then(|it| it.as_deref().map(links_of).transpose());
            let Ok(Some(links)) = links else {
                self.unread.push(id);
                links.inspect_err(|_| self.unread.append(&mut waiting))?;
                continue;
            };
            for link in links {
                match link {
                    AnyLink::Node(id) if self.nodes.insert(id) => waiting.push(id),
                    AnyLink::Blob(id) => drop(self.blobs.insert(id)),
                    _ => {}
                }
            }
        }
        Ok(())
    }
}
