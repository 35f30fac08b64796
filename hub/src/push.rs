//! Taking a signed record. A whole upload is checked without the archive's lock, so that checking
//! goes on while the batch before it is being synced.

use axum::Json;
use axum::body::Bytes;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use benchproof_archive::hub::wire::{Ids, MAX_MANIFEST_BYTES, Problem, Pushed};
use benchproof_archive::{Logged, Upload};
use benchproof_objects::{AnyLink, Bundle, FilesLimit, Id, Layered, Source, closure};
use benchproof_rules::records::Body;

use crate::commit::receipted;
use crate::problem::Reply;
use crate::secrets;
use crate::staging::Lacking;
use crate::state::{Hub, Shared};

const MANIFEST_LIMIT: FilesLimit = FilesLimit { bytes: MAX_MANIFEST_BYTES, entries: 50_000 };

enum Received {
    Whole(Box<Upload>),
    Lacks(Vec<Id>),
    Known(Box<Pushed>),
}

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
    Ok(match hub.blocking(move |hub| receive(hub, &body)).await? {
        Received::Lacks(ids) => (StatusCode::ACCEPTED, Json(Ids { ids })).into_response(),
        Received::Known(pushed) => Json(pushed).into_response(),
        Received::Whole(upload) => {
            let (id, staged) = (upload.entry.id, hub.staging.has(upload.entry.id));
            let pushed = hub.committer.commit(*upload).await?;
            if staged {
                let discard = move |hub: &Hub| {
                    hub.staging.discard(id);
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
    hub.blocking(move |hub| hub.staging.accept(record, object, &body)).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn receive(hub: &Hub, body: &[u8]) -> Reply<Received> {
    let mut upload = Upload::from_bundle(Bundle::read_within(body, MANIFEST_LIMIT)?)?;
    let mut lacking = lacking(hub, &upload)?;
    if !lacking.is_empty() {
        let archive = hub.read();
        let (ledger, id, record) = (archive.ledger(), upload.entry.id, &upload.entry.record);
        if let Some(index) = ledger.position(id) {
            let pushed = receipted(&archive, Logged { id, index, new: false })?;
            return Ok(Received::Known(pushed.into()));
        }
        // No disk is spent on a key that could not sign it.
        ledger.check_signer(record.body.kind(), record.signer)?;
        lacking.public.retain(|id| !ledger.removed().contains(id));
        drop(archive);
        let ids = hub.staging.complete(&mut upload, &lacking)?;
        if !ids.is_empty() {
            return Ok(Received::Lacks(ids));
        }
    }
    if let Err(refused) = secrets::scan(&upload, &hub.store) {
        hub.staging.discard(upload.entry.id);
        return Err(refused);
    }
    let record = &upload.entry.record;
    if let Body::Profile(profile) = &record.body {
        hub.github.check(hub, record.signer, profile)?;
    }
    Ok(Received::Whole(upload.into()))
}

fn lacking(hub: &Hub, upload: &Upload) -> Reply<Lacking> {
    let public = Layered(&upload.objects, &hub.store);
    let linked = closure(&public, upload.entry.links.iter().copied())?;
    let mut lacking = Lacking::default();
    for id in linked.blobs {
        lacking.public.extend((!public.contains(id)?).then_some(id));
    }
    // The private area is not asked: its answer would confirm a guess at withheld content.
    let is_brought = |id: &Id| upload.withheld.get(*id).is_ok();
    let openings = linked.withheld.into_iter().filter(is_brought).map(AnyLink::Node);
    lacking.withheld = closure(&upload.withheld, openings)?.blobs;
    lacking.withheld.retain(|id| !is_brought(id));
    Ok(lacking)
}
