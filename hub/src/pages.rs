//! The site, live.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use axum::http::{Uri, header};
use axum::response::{IntoResponse, Response};
use benchproof_site::{CONTENT_SECURITY_POLICY, File, Site};

use crate::problem::{Refused, Reply};
use crate::public_copy;
use crate::state::{Shared, locked, now};

/// Rendering keeps writers waiting, so a page is reused for this many times as long as it took.
const DUTY: u32 = 20;
const MOST_BYTES_KEPT: usize = 64 << 20;

/// Each page, with the moment at which it is rendered anew. The lock also keeps renders apart.
#[derive(Default)]
pub(crate) struct Pages(tokio::sync::Mutex<HashMap<String, (Instant, File)>>);

impl Pages {
    /// For when a blob has been removed, which a kept page may show.
    pub(crate) fn forget(&self) {
        self.0.blocking_lock().clear();
    }
}

/// A page of the site, or else a file of the public copy.
pub(crate) async fn file(hub: Shared, uri: Uri) -> Reply<Response> {
    let path = match uri.path().trim_start_matches('/') {
        "" => "index.html".to_owned(),
        path if Site::claims(path) => path.to_owned(),
        _ => return public_copy::file(hub, uri).await,
    };
    let mut kept = hub.pages.0.lock().await;
    kept.retain(|_, (until, _)| *until > Instant::now());
    let file = match kept.get(&path) {
        Some((_, file)) => file.clone(),
        None => {
            let (began, wanted) = (Instant::now(), path.clone());
            let render = hub.blocking(move |hub| {
                let archive = hub.read();
                let mut site = Site::new(&archive, now(archive.ledger()));
                if let Some(checkpoint) = locked(&hub.witnessed).clone() {
                    site.show_checkpoint(checkpoint);
                }
                let file = site.file(&wanted).map_err(Refused::fault)?;
                file.ok_or_else(|| Refused::not_found(format_args!("page {wanted:.200}")))
            });
            let file = render.await?;
            if kept.values().map(|(_, file)| file.text.len()).sum::<usize>() < MOST_BYTES_KEPT {
                let life = (began.elapsed() * DUTY).min(Duration::from_secs(60));
                kept.insert(path, (Instant::now() + life, file.clone()));
            }
            file
        }
    };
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
