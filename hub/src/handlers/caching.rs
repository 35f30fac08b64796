//! What a cache in front of the hub may keep.

use axum::http::{HeaderValue, header};
use axum::response::Response;

/// Nothing, unless a handler says otherwise. Left to guess, a cache would give out old cells and
/// checkpoints, a 404 for what has since been logged, and blobs that have since been removed.
pub(crate) async fn forbid_by_default(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
