//! The site, live.

use axum::http::{Uri, header};
use axum::response::{IntoResponse, Response};
use benchproof_site::{CONTENT_SECURITY_POLICY, Site};

use super::public_copy;
use crate::hub::Shared;
use crate::problem::Reply;

/// A page of the site, or else a file of the public copy.
pub(crate) async fn file(hub: Shared, uri: Uri) -> Reply<Response> {
    let path = match uri.path().trim_start_matches('/') {
        "" => "index.html".to_owned(),
        path if Site::claims(path) => path.to_owned(),
        _ => return public_copy::file(hub, uri).await,
    };
    let file = hub.pages.get(&hub.archive, &hub.public_copy.witnesses, path).await?;
    let headers = [
        (header::CONTENT_TYPE, file.content_type.to_owned()),
        (
            header::CONTENT_SECURITY_POLICY,
            format!("{CONTENT_SECURITY_POLICY}; frame-ancestors 'none'"),
        ),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned()),
        (header::CACHE_CONTROL, "no-cache".to_owned()),
    ];
    Ok((headers, file.text).into_response())
}
