//! Pushing a signed record, and uploading the blobs that it lacks.

use axum::Json;
use axum::body::Bytes;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use benchproof_archive::hub::wire::{Ids, Problem, Pushed};
use benchproof_objects::Id;

use crate::hub::{Hub, Shared};
use crate::problem::Reply;
use crate::services::intake::Received;

/// Push a signed record
///
/// The body is a bundle: one attestation, its record, its nodes, and any of its blobs.
#[utoipa::path(post, path = "/v1/push",
    request_body(content = String, content_type = "application/zstd"),
    responses(
        (status = 200, body = Pushed, description = "It is durable in the log"),
        (status = 202, body = Ids, description = "Upload these blobs, then push again"),
        (status = "4XX", body = Problem, description = "It is refused"),
    ))]
pub(crate) async fn push(hub: Shared, body: Bytes) -> Reply<Response> {
    Ok(match hub.blocking(move |hub| hub.intake.receive(&hub.archive, &body)).await? {
        Received::Lacks(ids) => (StatusCode::ACCEPTED, Json(Ids { ids })).into_response(),
        Received::Known(pushed) => Json(pushed).into_response(),
        Received::Whole(upload) => {
            let id = upload.upload().entry.id;
            let staged = hub.intake.staging.has(id);
            let pushed = hub.committer.commit(*upload).await?;
            if staged {
                let discard = move |hub: &Hub| {
                    hub.intake.staging.discard(id);
                    Ok(())
                };
                hub.blocking(discard).await?;
            }
            Json(pushed).into_response()
        }
    })
}

/// Upload one blob that a push was asked for
#[utoipa::path(put, path = "/v1/uploads/{record}/{object}",
    params(("record" = String, Path), ("object" = String, Path)),
    request_body(content = String, content_type = "application/octet-stream"),
    responses(
        (status = 204, description = "It matches its id, and is kept for a day"),
        (status = "4XX", body = Problem, description = "It is refused"),
    ))]
pub(crate) async fn upload(
    hub: Shared,
    Path((record, object)): Path<(Id, Id)>,
    body: Bytes,
) -> Reply<StatusCode> {
    hub.blocking(move |hub| hub.intake.staging.accept(record, object, &body)).await?;
    Ok(StatusCode::NO_CONTENT)
}
