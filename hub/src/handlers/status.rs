//! What the hub says about itself.

use axum::Json;
use benchproof_archive::hub::wire::About;

use crate::hub::Shared;
use crate::problem::Reply;
use crate::state::now;

/// The hub, its log's key and its newest checkpoint
#[utoipa::path(get, path = "/v1/hub", responses((status = 200, body = About, description = "It")))]
pub(crate) async fn about(hub: Shared) -> Reply<Json<About>> {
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
pub(crate) async fn healthz(hub: Shared) -> Reply<String> {
    hub.blocking(|hub| Ok(format!("ok {}\n", hub.read().log().size()))).await
}
