//! Pushing records that are logged all or not at all.

use axum::body::Bytes;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use benchproof_archive::hub::wire::{Problem, PushedAll, Wants};
use benchproof_objects::Id;

use super::guard::ByVouched;
use crate::hub::Shared;
use crate::problem::Reply;
use crate::services::batches::{Opened, append, no_such_batch};

/// Push signed records, to be logged all or not at all
///
/// The body is a bundle whose roots are the attestations, in order. It holds them, the first
/// record, the openings of new withheld trees, and any other objects. No record may be of a kind
/// that volunteers sign.
#[utoipa::path(post, path = "/v1/batches",
    request_body(content = String, content_type = "application/zstd"),
    responses(
        (status = 200, body = PushedAll, description = "All are durable in the log"),
        (status = 202, body = Wants, description = "Upload these objects, then push again"),
        (status = "4XX", body = Problem, description = "None is logged"),
    ))]
pub(crate) async fn push_all(hub: Shared, body: Bytes) -> Reply<Response> {
    let entries = match hub.blocking(move |hub| hub.batches.open(&hub.archive, &body)).await? {
        Opened::Lacks(wants) => return Ok((StatusCode::ACCEPTED, Json(wants)).into_response()),
        Opened::Known(entries) => return Ok(Json(PushedAll { entries }).into_response()),
        Opened::Whole(uploads) => {
            hub.committer.alone(move |archive, now| append(archive, uploads, now)).await?
        }
    };
    Ok((Extension(ByVouched), Json(PushedAll { entries })).into_response())
}

/// Upload a bundle of objects that a batch was asked for
#[utoipa::path(put, path = "/v1/batches/{batch}", params(("batch" = String, Path)),
    request_body(content = String, content_type = "application/zstd"),
    responses(
        (status = 200, body = Wants, description = "What to upload next, if anything"),
        (status = 404, body = Problem, description = "It is forgotten: push it again"),
    ))]
pub(crate) async fn upload_piece(
    hub: Shared,
    Path(batch): Path<Id>,
    body: Bytes,
) -> Reply<Json<Wants>> {
    if !hub.batches.is_waiting(batch) {
        return Err(no_such_batch());
    }
    hub.blocking(move |hub| hub.batches.accept(&hub.archive, batch, &body)).await.map(Json)
}
