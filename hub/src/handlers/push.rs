//! Pushing a signed record, and uploading the blobs that it lacks.

use std::ops::ControlFlow::{Break, Continue};

use axum::body::Bytes;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use benchproof_archive::hub::wire::{Ids, Problem, Pushed};
use benchproof_objects::Id;

use super::guard::ByVouched;
use crate::hub::{Hub, Shared};
use crate::problem::{Refused, Reply};
use crate::services::intake::{Received, Standing};

const SMALL_UPLOAD_BYTES: u64 = 128 << 10;
/// What even an empty object takes in memory.
const OBJECT_BYTES: u64 = 128;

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
    Ok(match receive(&hub, body).await? {
        Received::Lacks(ids) => (StatusCode::ACCEPTED, Json(Ids { ids })).into_response(),
        Received::Known(pushed) => Json(pushed).into_response(),
        Received::Whole(upload) => {
            let (id, is_first) = (upload.scanned.upload().entry.id, upload.is_first);
            let pushed = hub.committer.commit(*upload).await;
            let is_settled = pushed.as_ref().err().is_none_or(Refused::is_for_good);
            if is_settled && hub.intake.staging.has(id) {
                let discard = move |hub: &Hub| {
                    hub.intake.staging.discard(id);
                    Ok(())
                };
                hub.blocking(discard).await?;
            }
            let pushed = pushed?;
            ((is_first && pushed.new).then_some(Extension(ByVouched)), Json(pushed)).into_response()
        }
    })
}

/// A thread that waits out a commit checks nothing meanwhile, and there are few of them. So a small
/// upload waits without one. A large one keeps its thread, since their number bounds the memory.
async fn receive(hub: &Shared, body: Bytes) -> Reply<Received> {
    let unpack = move |hub: &Hub| {
        let upload = hub.intake.unpack(&hub.archive, &body)?;
        let sizes = upload.objects.sizes().chain(upload.withheld.sizes());
        if sizes.map(|(_, size)| size + OBJECT_BYTES).sum::<u64>() <= SMALL_UPLOAD_BYTES {
            return Ok(Continue(upload));
        }
        hub.intake.receive(&hub.archive, upload, None).map(Break)
    };
    let upload = match hub.blocking(unpack).await? {
        Continue(small) => small,
        Break(received) => return Ok(received),
    };
    let standing = hub.archive.between_commits(|it| Standing::of(it, &upload).ok()).await.flatten();
    hub.blocking(move |hub| hub.intake.receive(&hub.archive, upload, standing)).await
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
    Path(ids): Path<(Id, Id)>,
    body: Bytes,
) -> Reply<StatusCode> {
    hub.blocking(move |hub| hub.intake.stage(&hub.archive, ids, &body)).await?;
    Ok(StatusCode::NO_CONTENT)
}
