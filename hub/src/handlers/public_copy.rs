//! The public copy's layout, served live, so that `clone` and `verify` take a hub's address.

use std::io;

use axum::body::Body;
use axum::http::{Uri, header};
use axum::response::{IntoResponse, Response};
use benchproof_images::{FOLDER, Shelf};
use tokio::io::AsyncReadExt;

use crate::hub::Shared;
use crate::problem::{Refused, Reply};

const CHUNK_BYTES: usize = 256 << 10;

/// The newest checkpoint
///
/// With `/manifest`, `/tile`, `/records`, `/blobs` and `/images`, it makes the hub a public copy.
#[utoipa::path(get, path = "/checkpoint",
    responses((status = 200, content_type = "text/plain", description = "A C2SP checkpoint")))]
pub(crate) async fn checkpoint(hub: Shared) -> Reply<Response> {
    let checkpoint = hub.public_copy.refresh(&hub.archive).await?;
    Ok(([(header::CACHE_CONTROL, "no-cache")], checkpoint).into_response())
}

pub(crate) async fn file(hub: Shared, uri: Uri) -> Reply<Response> {
    let absent = || Refused::not_found(format_args!("{:.200}", uri.path()));
    let asked = uri.path().trim_start_matches('/');
    let path = match asked.split_once('/') {
        Some((FOLDER, name)) => Shelf::shared_in(hub.archive.store().root()).path_of(name),
        _ => hub.public_copy.path_of(asked),
    };
    let file = tokio::fs::File::open(path.ok_or_else(absent)?).await.map_err(|_| absent())?;
    let metadata = file.metadata().await.map_err(Refused::fault)?;
    if !metadata.is_file() {
        return Err(absent());
    }
    let chunks = futures_util::stream::try_unfold(file, |mut file| async move {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        let read = file.read_buf(&mut chunk).await?;
        io::Result::Ok((read > 0).then_some((chunk, file)))
    });
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_LENGTH, metadata.len().to_string()),
    ];
    Ok((headers, Body::from_stream(chunks)).into_response())
}
