//! The log's entries, proofs and public objects.

use std::io;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::{Path, Query};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use benchproof_archive::hub::wire::{Ids, MAX_IDS, Problem, Proof};
use benchproof_objects::{Id, Source};
use benchproof_store::Area;
use serde::Deserialize;

use crate::hub::{Hub, Shared};
use crate::problem::{Refused, Reply, parse};
use crate::services::objects::{Bundled, bundle_of, page_of_entries, record_with_receipt};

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
/// A bundle of the entries' attestations, records and nearest nodes, with the files `leaves` and
/// `checkpoint`. The other nodes of a large entry come from `/v1/objects`.
#[utoipa::path(get, path = "/v1/entries", params(Page),
    responses((status = 200, content_type = "application/zstd", description = "A bundle")))]
pub(crate) async fn entries(hub: Shared, Query(Page { from }): Query<Page>) -> Reply<Vec<u8>> {
    hub.blocking(move |hub| page_of_entries(&hub.archive, from)).await
}

/// One record
///
/// A bundle of its attestation, itself and its nearest nodes, with the file `receipt`.
#[utoipa::path(get, path = "/v1/records/{id}", params(("id" = String, Path)),
    responses(
        (status = 200, content_type = "application/zstd", description = "A bundle"),
        (status = 404, body = Problem, description = "It is not in the log"),
    ))]
pub(crate) async fn record(hub: Shared, Path(id): Path<Id>) -> Reply<Vec<u8>> {
    hub.blocking(move |hub| record_with_receipt(&hub.archive, id)).await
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
/// A bundle of as many as fit. Those that the hub has removed or lost are left out.
#[utoipa::path(post, path = "/v1/objects", request_body = Ids,
    responses(
        (status = 200, content_type = "application/zstd", description = "A bundle"),
        (status = 404, body = Problem, description = "One is withheld, or not in the log"),
    ))]
pub(crate) async fn objects(hub: Shared, body: Bytes) -> Reply<Bundled> {
    let ids = asked(&body)?;
    hub.blocking(move |hub| {
        let (store, mut ids) =
            (hub.archive.store(), hub.public_objects.to_serve(&hub.archive, ids)?);
        store.sort_for_reading(&mut ids);
        bundle_of(store.public(), ids, &hub.large_objects, store.root())
    })
    .await
}

pub(crate) fn asked(body: &[u8]) -> Reply<Vec<Id>> {
    match parse(body)? {
        Ids { ids } if ids.len() <= MAX_IDS => Ok(ids),
        _ => Err(Refused::bad_request(format_args!("ask for at most {MAX_IDS} objects at once"))),
    }
}

/// Without the blobs that the log has removed.
pub(crate) fn bundled(hub: &Hub, area: &Area, mut ids: Vec<Id>) -> Reply<Bundled> {
    let archive = hub.read();
    ids.retain(|id| !archive.ledger().removed().contains(id));
    drop(archive);
    bundle_of(area, ids, &hub.large_objects, hub.archive.store().root())
}

impl IntoResponse for Bundled {
    fn into_response(self) -> Response {
        let file = match self {
            Self::InMemory(bytes) => return bytes.into_response(),
            Self::OnDisk(file) => file,
        };
        let chunks = futures_util::stream::try_unfold((file, 0), |(file, offset)| async move {
            let read = move || Ok::<_, io::Error>((file.chunk_at(offset)?, file));
            let (chunk, file) = tokio::task::spawn_blocking(read).await??;
            let next = offset + chunk.len() as u64;
            io::Result::Ok((next > offset).then_some((chunk, (file, next))))
        });
        let octets = [(header::CONTENT_TYPE, "application/octet-stream")];
        (octets, Body::from_stream(chunks)).into_response()
    }
}
