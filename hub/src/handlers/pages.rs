//! The site, live.

use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use benchproof_site::{CONTENT_SECURITY_POLICY, Site};

use super::compression::accepts_gzip;
use super::public_copy;
use crate::hub::Shared;
use crate::problem::{Refused, Reply};
use crate::services::pages::{Rendered, Wanted};

const LONGEST_HOST: usize = 260;

/// A page of the site, or else a file of the public copy.
pub(crate) async fn file(hub: Shared, uri: Uri, headers: HeaderMap) -> Reply<Response> {
    let asked = uri.path().strip_prefix('/').unwrap_or_default();
    let path = match asked {
        "" => "index.html",
        path if Site::claims(path) => path,
        _ => {
            let accepted = headers.get(header::ACCEPT).and_then(|it| it.to_str().ok());
            let is_browser = accepted.is_some_and(|it| it.contains("text/html"));
            return match public_copy::file(hub, uri.clone()).await {
                Err(refused) if is_browser && refused.status == StatusCode::NOT_FOUND => {
                    missing(asked)
                }
                answer => answer,
            };
        }
    };
    let (address, accepts_gzip) = (address(&headers), accepts_gzip(&headers));
    let wanted = Wanted { path: path.to_owned(), address, accepts_gzip };
    match hub.pages.get(&hub.archive, &hub.public_copy.witnesses, wanted).await? {
        Some(page) => Ok(answer(StatusCode::OK, page)),
        None => missing(path),
    }
}

pub(crate) fn missing(path: &str) -> Reply<Response> {
    let file = Site::missing(&format!("{path:.200}")).map_err(Refused::fault)?;
    Ok(answer(StatusCode::NOT_FOUND, Rendered::of(file, false)?))
}

/// The hub's address as this visitor knows it. It is shown only to those who name the same one.
fn address(headers: &HeaderMap) -> Option<String> {
    let host = headers.get(header::HOST)?.to_str().ok()?;
    let is_plain = |it: char| it.is_ascii_alphanumeric() || ".-:[]".contains(it);
    let is_secure = headers.get("x-forwarded-proto").is_some_and(|it| it == "https");
    let scheme = if is_secure { "https" } else { "http" };
    (host.len() <= LONGEST_HOST && host.chars().all(is_plain)).then(|| format!("{scheme}://{host}"))
}

pub(crate) fn answer(status: StatusCode, page: Rendered) -> Response {
    let headers = [
        (header::CONTENT_TYPE, page.content_type.to_owned()),
        (
            header::CONTENT_SECURITY_POLICY,
            format!("{CONTENT_SECURITY_POLICY}; frame-ancestors 'none'"),
        ),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned()),
        (
            header::CACHE_CONTROL,
            if status.is_success() { "no-cache" } else { "no-store" }.to_owned(),
        ),
        (header::VARY, "accept-encoding, x-forwarded-proto".to_owned()),
    ];
    let encoding = AppendHeaders(page.is_gzip.then_some((header::CONTENT_ENCODING, "gzip")));
    (status, headers, encoding, page.bytes).into_response()
}
