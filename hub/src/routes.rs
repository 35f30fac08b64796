//! Which handler answers which path, and how large a body it takes.

use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post, put};
use axum::{Json, Router, middleware};
use benchproof_archive::hub::wire::{MAX_MANIFEST_BYTES, MAX_UPLOAD_BYTES};
use utoipa::OpenApi;

use crate::gateway::{self, Gateway};
use crate::handlers::guard::{Guard, PIECE, UPLOAD, guard};
// Named without their module, which would become their tag in the description.
use crate::handlers::status::{__path_about, __path_healthz, about, healthz};
use crate::handlers::{
    batches, caching, cells, compression, graders, images, metrics, objects, pages, public_copy,
    push, volunteers,
};
use crate::hub::Hub;

const PUSH: &str = "/v1/push";
const BATCHES: &str = "/v1/batches";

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
        batches::push_all,
        batches::upload_piece,
        objects::entries,
        objects::record,
        objects::proof,
        objects::objects,
        graders::withheld,
        graders::queue,
        images::image_file,
        public_copy::checkpoint,
        healthz,
    )
)]
struct Description;

pub(crate) fn router(hub: &Arc<Hub>, gateway: Option<Gateway>) -> Router {
    let guarding = Guard { hub: Arc::clone(hub), body_limit };
    Router::new()
        .route("/v1/hub", get(about))
        .route("/v1/cells", get(cells::cells))
        .route("/v1/volunteers/{key}", get(volunteers::volunteer))
        .route("/v1/volunteers/{key}/results", get(volunteers::results))
        .route(PUSH, post(push::push))
        .route(UPLOAD, put(push::upload))
        .route(BATCHES, post(batches::push_all))
        .route(PIECE, put(batches::upload_piece))
        .route("/v1/entries", get(objects::entries))
        .route("/v1/records/{id}", get(objects::record))
        .route("/v1/proofs/{index}", get(objects::proof))
        .route("/v1/objects", post(objects::objects))
        .route("/v1/withheld", post(graders::withheld))
        .route("/v1/queue", post(graders::queue))
        .route(images::IMAGE_FILE, post(images::image_file))
        .route("/checkpoint", get(public_copy::checkpoint))
        .route("/healthz", get(healthz))
        .route("/openapi.json", get(async || Json(Description::openapi())))
        .merge(gateway::routes(hub, gateway))
        .fallback(pages::file)
        .layer(DefaultBodyLimit::disable())
        .layer(middleware::from_fn(compression::of_json))
        .layer(middleware::from_fn_with_state(guarding, guard))
        .layer(middleware::map_response(caching::forbid_by_default))
        .with_state(Arc::clone(hub))
}

/// For an address of its own: on the hub's, a request through a proxy can look like a local one.
pub(crate) fn for_metrics(hub: &Arc<Hub>) -> Router {
    Router::new().route("/metrics", get(metrics::metrics)).with_state(Arc::clone(hub))
}

fn body_limit(route: &str) -> u64 {
    match route {
        PUSH | BATCHES => MAX_MANIFEST_BYTES,
        UPLOAD | PIECE => MAX_UPLOAD_BYTES,
        images::IMAGE_FILE => benchproof_images::MAX_FILE_BYTES,
        gateway::SUBMISSIONS => gateway::MAX_SUBMISSION_BYTES,
        _ => 1 << 20,
    }
}
