use axum::http::header;
use axum::response::IntoResponse;

use crate::hub::Shared;
use crate::problem::Reply;

/// Metrics, in Prometheus's text format.
pub(crate) async fn metrics(hub: Shared) -> Reply<impl IntoResponse> {
    let text =
        hub.blocking(|hub| Ok(hub.metrics.render(&hub.archive, &hub.intake.probation))).await?;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text))
}
