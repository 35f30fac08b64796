//! What only graders may ask for: work from the shared queue, and, like operators, withheld content.

use std::time::Instant;

use axum::Json;
use axum::body::Bytes;
use axum::http::{HeaderMap, header};
use benchproof_archive::hub::wire::{Code, Ids, Problem, Wanted, Work};
use benchproof_archive::hub::{RequestSignature, SignedRequest};
use benchproof_rules::records::Kind;
use benchproof_signer::PublicKey;

use super::objects::{asked, bundled};
use crate::hub::{Hub, Shared};
use crate::problem::{Refused, Reply, parse};
use crate::services::objects::Bundled;
use crate::state::{locked, now};

const SIGNATURE_LIFE_SECONDS: u64 = 300;

/// Withheld objects, by id, for a grader or an operator
///
/// A bundle of as many as fit. Those that the hub does not have are left out.
#[utoipa::path(post, path = "/v1/withheld", request_body = Ids,
    params(("Authorization" = String, Header, description = "A request signature")),
    responses(
        (status = 200, content_type = "application/zstd", description = "A bundle"),
        (status = "4XX", body = Problem, description = "It is refused"),
    ))]
pub(crate) async fn withheld(hub: Shared, headers: HeaderMap, body: Bytes) -> Reply<Bundled> {
    hub.blocking(move |hub| {
        // An operator compares a task's folder with what is withheld, and reveals it.
        signer(hub, "/v1/withheld", &headers, &body, &[Kind::Task, Kind::Grade])?;
        bundled(hub, hub.archive.store().withheld(), asked(&body)?)
    })
    .await
}

/// Take derivations to grade, and keep those in hand
#[utoipa::path(post, path = "/v1/queue", request_body = Wanted,
    params(("Authorization" = String, Header, description = "A request signature")),
    responses(
        (status = 200, body = Work, description = "New work, held for two minutes"),
        (status = "4XX", body = Problem, description = "It is refused"),
    ))]
pub(crate) async fn queue(hub: Shared, headers: HeaderMap, body: Bytes) -> Reply<Json<Work>> {
    hub.blocking(move |hub| {
        let grader = signer(hub, "/v1/queue", &headers, &body, &[Kind::Grade])?;
        let (archive, wanted) = (hub.read(), parse(&body)?);
        let given = hub.graders.queue.hand_out(archive.ledger(), grader, &wanted, Instant::now());
        let derivations = given.into_iter().map(|(derivation, _)| derivation).collect();
        Ok(Json(Work { derivations }))
    })
    .await
}

/// The request's key, which must be one that may sign one of `kinds`.
pub(super) fn signer(
    hub: &Hub,
    path: &str,
    headers: &HeaderMap,
    body: &[u8],
    kinds: &[Kind],
) -> Reply<PublicKey> {
    let request = SignedRequest { origin: &hub.origin, instance: hub.instance, path, body };
    let now = now(hub.read().ledger());
    let signature = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let signature = signature.and_then(RequestSignature::parse).filter(|signature| {
        signature.time.abs_diff(now) <= SIGNATURE_LIFE_SECONDS && request.is_signed_by(signature)
    });
    let Some(RequestSignature { key, time, nonce, .. }) = signature else {
        return Err(Refused::new(Code::Unauthorized, "it needs a fresh signature"));
    };
    let may_sign = |kind: &Kind| hub.read().ledger().check_signer(*kind, key);
    kinds.iter().map(may_sign).reduce(Result::or).transpose()?;
    let mut seen = locked(&hub.graders.seen);
    *seen = seen.split_off(&now.saturating_sub(2 * SIGNATURE_LIFE_SECONDS));
    if seen.entry(time).or_default().insert(nonce) {
        Ok(key)
    } else {
        Err(Refused::new(Code::Replayed, "this request has been made before"))
    }
}
