//! One volunteer's claims and results. All of it follows from the public log, so anyone may ask.

use axum::Json;
use axum::extract::{Path, Query};
use benchproof_archive::hub::wire::{Results, Volunteer};
use benchproof_signer::PublicKey;
use serde::Deserialize;

use crate::hub::Shared;
use crate::problem::Reply;
use crate::services::volunteers::{describe, results_of};

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Latest {
    /// How many submissions, at most 1,000.
    limit: usize,
}

/// A volunteer's name, limit and claims
#[utoipa::path(get, path = "/v1/volunteers/{key}",
    params(("key" = String, Path, description = "An Ed25519 public key, in hex")),
    responses((status = 200, body = Volunteer, description = "Also for a key that is new")))]
pub(crate) async fn volunteer(hub: Shared, Path(key): Path<PublicKey>) -> Reply<Json<Volunteer>> {
    hub.blocking(move |hub| Ok(Json(describe(hub.read().ledger(), key)))).await
}

/// A volunteer's points and latest submissions
#[utoipa::path(get, path = "/v1/volunteers/{key}/results", params(("key" = String, Path), Latest),
    responses((status = 200, body = Results, description = "Also for a key that is new")))]
pub(crate) async fn results(
    hub: Shared,
    Path(key): Path<PublicKey>,
    Query(Latest { limit }): Query<Latest>,
) -> Reply<Json<Results>> {
    hub.blocking(move |hub| Ok(Json(results_of(&hub.archive, &hub.points, key, limit)))).await
}
