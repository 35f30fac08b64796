use axum::Json;
use axum::extract::Query;
use axum::response::{IntoResponse, Response};
use benchproof_archive::hub::wire::{Cells, Problem};
use benchproof_rules::Label;
use benchproof_signer::PublicKey;
use serde::Deserialize;

use crate::hub::Shared;
use crate::problem::Reply;

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Of {
    /// By default, all.
    #[param(value_type = Option<String>)]
    benchmark: Option<Label>,
    /// An Ed25519 public key, in hex. By default, the states are those that a vouched one finds.
    #[param(value_type = Option<String>)]
    volunteer: Option<PublicKey>,
}

/// The cells, with their states
#[utoipa::path(get, path = "/v1/cells", params(Of),
    responses(
        (status = 200, body = Cells, description = "Sorted by benchmark, task and agent"),
        (status = 404, body = Problem, description = "There is no such benchmark"),
    ))]
pub(crate) async fn cells(hub: Shared, Query(of): Query<Of>) -> Reply<Response> {
    hub.blocking(move |hub| {
        let table = hub.cells.of(&hub.archive, of.benchmark.as_deref(), of.volunteer)?;
        Ok(Json(table).into_response())
    })
    .await
}
