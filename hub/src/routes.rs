use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post, put};
use axum::{Json, Router, middleware};
use benchproof_archive::hub::wire::{About, MAX_MANIFEST_BYTES, MAX_UPLOAD_BYTES};
use serde::de::DeserializeOwned;
use utoipa::OpenApi;

use crate::problem::{Refused, Reply};
use crate::state::{Hub, Shared, now};
use crate::{
    cells, gateway, graders, guard, metrics, objects, pages, public_copy, push, volunteers,
};

const PUSH: &str = "/v1/push";
const UPLOAD: &str = "/v1/uploads/{record}/{object}";

#[derive(OpenApi)]
#[openapi(
    info(title = "benchproof hub", description = "Signed records in, receipts out"),
    paths(
        about,
        cells::cells,
        volunteers::volunteer,
        volunteers::results,
        push::push,
        push::upload,
        objects::entries,
        objects::record,
        objects::proof,
        objects::objects,
        graders::withheld,
        graders::queue,
        public_copy::checkpoint,
        healthz,
        metrics::metrics,
    )
)]
struct Description;

pub(crate) fn router(hub: &Arc<Hub>) -> Router {
    Router::new()
        .route("/v1/hub", get(about))
        .route("/v1/cells", get(cells::cells))
        .route("/v1/volunteers/{key}", get(volunteers::volunteer))
        .route("/v1/volunteers/{key}/results", get(volunteers::results))
        .route(PUSH, post(push::push))
        .route(UPLOAD, put(push::upload))
        .route("/v1/entries", get(objects::entries))
        .route("/v1/records/{id}", get(objects::record))
        .route("/v1/proofs/{index}", get(objects::proof))
        .route("/v1/objects", post(objects::objects))
        .route("/v1/withheld", post(graders::withheld))
        .route("/v1/queue", post(graders::queue))
        .route("/checkpoint", get(public_copy::checkpoint))
        .route("/healthz", get(healthz))
        .route("/metrics", get(metrics::metrics))
        .route("/openapi.json", get(async || Json(Description::openapi())))
        .merge(gateway::routes())
        .fallback(pages::file)
        .layer(DefaultBodyLimit::disable())
        .layer(middleware::from_fn_with_state(Arc::clone(hub), guard::guard))
        .with_state(Arc::clone(hub))
}

pub(crate) fn body_limit(route: &str) -> u64 {
    match route {
        PUSH => MAX_MANIFEST_BYTES,
        UPLOAD => MAX_UPLOAD_BYTES,
        gateway::SUBMISSIONS => gateway::MAX_SUBMISSION_BYTES,
        _ => 1 << 20,
    }
}

pub(crate) fn parse<T: DeserializeOwned>(body: &[u8]) -> Reply<T> {
    serde_json::from_slice(body).map_err(Refused::bad_request)
}

/// The hub, its log's key and its newest checkpoint
#[utoipa::path(get, path = "/v1/hub", responses((status = 200, body = About, description = "It")))]
async fn about(hub: Shared) -> Reply<Json<About>> {
    hub.blocking(|hub| {
        let archive = hub.read();
        let with_cells = archive.ledger().benchmarks().filter(|it| !it.lineup.is_empty());
        Ok(Json(About {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            trust: archive.log().verifier_key().clone(),
            checkpoint: archive.log().checkpoint().clone(),
            instance: hub.instance,
            time: now(archive.ledger()),
            mirrors: hub.mirrors.clone(),
            benchmarks: with_cells.map(|benchmark| benchmark.name.clone()).collect(),
        }))
    })
    .await
}

/// Whether the hub can read its log
#[utoipa::path(get, path = "/healthz",
    responses((status = 200, content_type = "text/plain", description = "It can")))]
async fn healthz(hub: Shared) -> Reply<String> {
    hub.blocking(|hub| Ok(format!("ok {}\n", hub.read().log().size()))).await
}
