//! Serving the log and what it links to. Nothing else in the store is ever served.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query};
use benchproof_archive::hub::wire::{
    CHECKPOINT_FILE, Ids, LEAVES_FILE, MAX_IDS, Problem, Proof, RECEIPT_FILE,
};
use benchproof_objects::{AnyLink, Bundle, Closure, Id, Objects, Source, outline};
use benchproof_rules::Attested;
use benchproof_signer::{Attestation, Leaf};
use serde::Deserialize;

use crate::problem::{Refused, Reply};
use crate::routes::parse;
use crate::state::{Hub, Shared, locked};

const PAGE_ENTRIES: usize = 4096;
/// An answer is closed once it holds this much.
const ANSWER_BYTES: usize = 32 << 20;
const ANSWER_OBJECTS: usize = 100_000;

/// The closure of the log's first `size` entries. It is extended when someone asks for an object.
#[derive(Default)]
pub(crate) struct Logged {
    size: usize,
    closure: Closure,
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Page {
    from: usize,
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Under {
    size: u64,
}

/// A page of the log
///
/// A bundle of the entries' attestations and nodes, with the files `leaves` and `checkpoint`.
#[utoipa::path(get, path = "/v1/entries", params(Page),
    responses((status = 200, content_type = "application/zstd", description = "A bundle")))]
pub(crate) async fn entries(hub: Shared, Query(Page { from }): Query<Page>) -> Reply<Vec<u8>> {
    hub.blocking(move |hub| {
        let archive = hub.read();
        let leaves = archive.log().leaves().iter().skip(from).take(PAGE_ENTRIES);
        let leaves: Vec<Leaf> = leaves.copied().collect();
        let checkpoint = archive.log().checkpoint().to_string();
        drop(archive);

        let (mut bundle, mut sent, mut bytes) = (Bundle::default(), Vec::new(), 0);
        for leaf in leaves {
            bytes += add_entry(hub, leaf.attestation, &mut bundle.objects)?;
            sent.extend(leaf.encode());
            if bytes >= ANSWER_BYTES || bundle.objects.iter().len() >= ANSWER_OBJECTS {
                break;
            }
        }
        bundle.attachments.add_file(LEAVES_FILE, sent)?;
        bundle.attachments.add_file(CHECKPOINT_FILE, checkpoint)?;
        Ok(bundle.to_bytes()?)
    })
    .await
}

/// One record
///
/// A bundle of its attestation and nodes, with the file `receipt`.
#[utoipa::path(get, path = "/v1/records/{id}", params(("id" = String, Path)),
    responses(
        (status = 200, content_type = "application/zstd", description = "A bundle"),
        (status = 404, body = Problem, description = "It is not in the log"),
    ))]
pub(crate) async fn record(hub: Shared, Path(id): Path<Id>) -> Reply<Vec<u8>> {
    hub.blocking(move |hub| {
        let archive = hub.read();
        let index = archive.ledger().position(id);
        let index = index.ok_or_else(|| Refused::not_found(format_args!("record {id}")))?;
        let receipt = archive.log().receipt(index).map_err(Refused::fault)?;
        drop(archive);
        let mut bundle = Bundle { roots: vec![receipt.leaf.attestation], ..Bundle::default() };
        add_entry(hub, receipt.leaf.attestation, &mut bundle.objects)?;
        bundle.attachments.add_file(RECEIPT_FILE, receipt.to_string())?;
        Ok(bundle.to_bytes()?)
    })
    .await
}

/// The proof that an entry is among the log's first `size`
#[utoipa::path(get, path = "/v1/proofs/{index}", params(("index" = u64, Path), Under),
    responses(
        (status = 200, body = Proof, description = "An RFC 6962 inclusion proof"),
        (status = 404, body = Problem, description = "The log is shorter"),
    ))]
pub(crate) async fn proof(
    hub: Shared,
    Path(index): Path<u64>,
    Query(Under { size }): Query<Under>,
) -> Reply<Json<Proof>> {
    hub.blocking(move |hub| {
        let hashes = hub.read().log().history().tree().inclusion(index, size);
        let hashes = hashes.map_err(|_| Refused::not_found("such entry at that size"))?;
        Ok(Json(Proof { hashes: hashes.into_iter().map(Id::from_bytes).collect() }))
    })
    .await
}

/// Public objects, by id
///
/// A bundle of as many as fit. Blobs that the log has removed are left out.
#[utoipa::path(post, path = "/v1/objects", request_body = Ids,
    responses(
        (status = 200, content_type = "application/zstd", description = "A bundle"),
        (status = 404, body = Problem, description = "One is withheld, or not in the log"),
    ))]
pub(crate) async fn objects(hub: Shared, body: Bytes) -> Reply<Vec<u8>> {
    let ids = asked(&body)?;
    hub.blocking(move |hub| {
        let mut logged = locked(&hub.logged);
        if let Some(id) = logged.first_absent(hub, &ids)? {
            return Err(Refused::not_found(format_args!("public object {id}")));
        }
        drop(logged);
        bundled(hub, &hub.store, ids)
    })
    .await
}

pub(crate) fn asked(body: &[u8]) -> Reply<Vec<Id>> {
    match parse(body)? {
        Ids { ids } if ids.len() <= MAX_IDS => Ok(ids),
        _ => Err(Refused::bad_request(format_args!("ask for at most {MAX_IDS} objects at once"))),
    }
}

pub(crate) fn bundled(hub: &Hub, source: &impl Source, mut ids: Vec<Id>) -> Reply<Vec<u8>> {
    let archive = hub.read();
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
fn add_entry(hub: &Hub, attestation: Id, objects: &mut Objects) -> Reply<usize> {
    let envelope = hub.store.get(attestation).map_err(Refused::fault)?;
    let mut waiting = vec![Attestation::parse(&envelope).map_err(Refused::fault)?.subject()];
    let mut bytes = envelope.len();
    objects.put_blob(envelope);
    while let Some(id) = waiting.pop() {
        if !objects.contains(id)? {
            let node = hub.store.get(id).map_err(Refused::fault)?;
            let links = outline(&node).map_err(Refused::fault)?.links.into_iter();
            waiting.extend(links.filter(|link| matches!(link, AnyLink::Node(_))).map(AnyLink::id));
            bytes += node.len();
            objects.put_blob(node);
        }
    }
    Ok(bytes)
}

impl Logged {
    /// Reads on in the log only as far as it must.
    fn first_absent(&mut self, hub: &Hub, ids: &[Id]) -> Reply<Option<Id>> {
        for id in ids {
            while !self.closure.blobs.contains(id) && !self.closure.nodes.contains(id) {
                let Some(leaf) = hub.read().log().leaves().get(self.size).copied() else {
                    return Ok(Some(*id));
                };
                if let Err(refused) = self.add(hub, leaf) {
                    // Half an entry's closure would hide the other half for good.
                    *self = Self::default();
                    return Err(refused);
                }
            }
        }
        Ok(None)
    }

    fn add(&mut self, hub: &Hub, leaf: Leaf) -> Reply<()> {
        let entry = Attested::read_trusted(&hub.store, leaf.attestation).map_err(Refused::fault)?;
        self.closure.extend(&hub.store, entry.links).map_err(Refused::fault)?;
        self.size += 1;
        Ok(())
    }
}
