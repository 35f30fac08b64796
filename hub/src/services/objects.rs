//! Serving the log and what it links to. Nothing else in the store is ever served.

use std::sync::Mutex;

use benchproof_archive::hub::wire::{CHECKPOINT_FILE, LEAVES_FILE, RECEIPT_FILE};
use benchproof_objects::{AnyLink, Bundle, Closure, Id, Objects, Source, outline};
use benchproof_rules::Attested;
use benchproof_signer::{Attestation, Leaf};
use benchproof_store::Store;

use crate::problem::{Refused, Reply};
use crate::state::{SharedArchive, locked};

const PAGE_ENTRIES: usize = 4096;
/// An answer is closed once it holds this much.
const ANSWER_BYTES: usize = 32 << 20;
const ANSWER_OBJECTS: usize = 100_000;

#[derive(Default)]
pub(crate) struct PublicObjects(Mutex<LogClosure>);

/// The closure of the log's first `size` entries. It is extended when someone asks for an object.
#[derive(Default)]
struct LogClosure {
    size: usize,
    closure: Closure,
}

/// A bundle of as many entries as fit, with their leaves and the checkpoint.
pub(crate) fn page_of_entries(shared: &SharedArchive, from: usize) -> Reply<Vec<u8>> {
    let archive = shared.read();
    let leaves = archive.log().leaves().iter().skip(from).take(PAGE_ENTRIES);
    let leaves: Vec<Leaf> = leaves.copied().collect();
    let checkpoint = archive.log().checkpoint().to_string();
    drop(archive);

    let (mut bundle, mut sent, mut bytes) = (Bundle::default(), Vec::new(), 0);
    for leaf in leaves {
        bytes += add_entry(shared.store(), leaf.attestation, &mut bundle.objects)?;
        sent.extend(leaf.encode());
        if bytes >= ANSWER_BYTES || bundle.objects.iter().len() >= ANSWER_OBJECTS {
            break;
        }
    }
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
    let mut bundle = Bundle { roots: vec![receipt.leaf.attestation], ..Bundle::default() };
    add_entry(shared.store(), receipt.leaf.attestation, &mut bundle.objects)?;
    bundle.attachments.add_file(RECEIPT_FILE, receipt.to_string())?;
    Ok(bundle.to_bytes()?)
}

/// As many of `ids` as fit, without the blobs that the log has removed.
pub(crate) fn bundle_of(
    shared: &SharedArchive,
    source: &impl Source,
    mut ids: Vec<Id>,
) -> Reply<Vec<u8>> {
    let archive = shared.read();
    ids.retain(|id| !archive.ledger().removed().contains(id));
    drop(archive);
    let (mut bundle, mut bytes) = (Bundle::default(), 0);
    for id in ids {
        let object = source.get(id).map_err(Refused::fault)?;
        bytes += object.len();
        bundle.objects.put_blob(object);
        if bytes >= ANSWER_BYTES {
            break;
        }
    }
    Ok(bundle.to_bytes()?)
}

/// Adds an attestation, its record and the nodes below that, and says how many bytes were new.
fn add_entry(store: &Store, attestation: Id, objects: &mut Objects) -> Reply<usize> {
    let envelope = store.get(attestation).map_err(Refused::fault)?;
    let mut waiting = vec![Attestation::parse(&envelope).map_err(Refused::fault)?.subject()];
    let mut bytes = envelope.len();
    objects.put_blob(envelope);
    while let Some(id) = waiting.pop() {
        if !objects.contains(id)? {
            let node = store.get(id).map_err(Refused::fault)?;
            let links = outline(&node).map_err(Refused::fault)?.links.into_iter();
            waiting.extend(links.filter(|link| matches!(link, AnyLink::Node(_))).map(AnyLink::id));
            bytes += node.len();
            objects.put_blob(node);
        }
    }
    Ok(bytes)
}

impl PublicObjects {
    /// Refuses an id that no entry links to in public.
    pub(crate) fn check(&self, shared: &SharedArchive, ids: &[Id]) -> Reply<()> {
        match locked(&self.0).first_absent(shared, ids)? {
            Some(id) => Err(Refused::not_found(format_args!("public object {id}"))),
            None => Ok(()),
        }
    }
}

impl LogClosure {
    /// Reads on in the log only as far as it must.
    fn first_absent(&mut self, shared: &SharedArchive, ids: &[Id]) -> Reply<Option<Id>> {
        for id in ids {
            while !self.closure.blobs.contains(id) && !self.closure.nodes.contains(id) {
                let Some(leaf) = shared.read().log().leaves().get(self.size).copied() else {
                    return Ok(Some(*id));
                };
                if let Err(refused) = self.add(shared.store(), leaf) {
                    // Nodes that are in the closure are not walked again, so it starts afresh.
                    *self = Self::default();
                    return Err(refused);
                }
            }
        }
        Ok(None)
    }

    fn add(&mut self, store: &Store, leaf: Leaf) -> Reply<()> {
        let entry = Attested::read_trusted(store, leaf.attestation).map_err(Refused::fault)?;
        self.closure.extend(store, entry.links).map_err(Refused::fault)?;
        self.size += 1;
        Ok(())
    }
}
