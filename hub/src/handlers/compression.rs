//! Gzip for the API's larger answers. Pages are kept compressed, and packs are so already.

use axum::body::{HttpBody, to_bytes};
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, header};
use axum::middleware::Next;
use axum::response::Response;

use crate::problem::{Refused, Reply, blocking};
use crate::services::gzip::gzip;

const WORTH_IT_FROM_BYTES: u64 = 4096;

pub(crate) fn accepts_gzip(headers: &HeaderMap) -> bool {
    let lists = headers.get_all(header::ACCEPT_ENCODING).iter().filter_map(|it| it.to_str().ok());
    lists.flat_map(|list| list.split(',')).any(|choice| {
        let (name, weight) = choice.split_once(';').unwrap_or((choice, "q=1"));
        let weight = weight.trim().strip_prefix("q=").and_then(|it| it.parse::<f32>().ok());
        name.trim().eq_ignore_ascii_case("gzip") && weight.is_some_and(|it| it > 0.0)
    })
}

pub(crate) async fn of_json(request: Request, next: Next) -> Reply<Response> {
    let is_accepted = accepts_gzip(request.headers());
    let (mut head, body) = next.run(request).await.into_parts();
    let is_json = head.headers.get(header::CONTENT_TYPE).is_some_and(|it| it == "application/json");
    let is_large = body.size_hint().exact().is_some_and(|size| size >= WORTH_IT_FROM_BYTES);
    if !(is_accepted && is_json && is_large) {
        return Ok(Response::from_parts(head, body));
    }
    let bytes = to_bytes(body, usize::MAX).await.map_err(Refused::fault)?;
    let packed = blocking(move || gzip(&bytes).map_err(Refused::fault)).await?;
    head.headers.remove(header::CONTENT_LENGTH);
    head.headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    head.headers.append(header::VARY, HeaderValue::from_static("accept-encoding"));
    Ok(Response::from_parts(head, packed.into()))
}
