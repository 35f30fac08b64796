//! Images that an operator shares from another machine.

use axum::body::Bytes;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode};
use benchproof_archive::hub::wire::Problem;
use benchproof_archive::unshare_in;
use benchproof_images::{Error, Shelf};
use benchproof_rules::records::Kind;

use super::graders::signer;
use crate::error::with_causes;
use crate::hub::Shared;
use crate::problem::{Refused, Reply};

pub(crate) const IMAGE_FILE: &str = "/v1/images/{name}";

/// Add one file of a shared image, as an operator
///
/// It is then served at `/images/{name}`. Send each file after those that it names. An empty body
/// for an image's `.config` stops sharing that image.
#[utoipa::path(post, path = "/v1/images/{name}",
    params(
        ("name" = String, Path),
        ("Authorization" = String, Header, description = "A request signature"),
    ),
    request_body(content = String, content_type = "application/octet-stream"),
    responses(
        (status = 204, description = "It is durable"),
        (status = "4XX", body = Problem, description = "It is refused"),
    ))]
pub(crate) async fn image_file(
    hub: Shared,
    Path(name): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Reply<StatusCode> {
    hub.blocking(move |hub| {
        signer(hub, &format!("/v1/images/{name}"), &headers, &body, &[Kind::Task])?;
        let store = hub.archive.store().root();
        let done = match name.strip_suffix(".config").filter(|_| body.is_empty()) {
            Some(image) => image.parse().and_then(|image| unshare_in(store, image)),
            None => Shelf::shared_in(store).receive(&name, &body),
        };
        done.map(|()| StatusCode::NO_CONTENT).map_err(|error| match error {
            Error::Invalid { .. } | Error::Missing(_) => Refused::bad_request(with_causes(&error)),
            error => Refused::fault(error),
        })
    })
    .await
}
