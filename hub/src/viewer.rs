//! The site of one store, for its owner's browser. It takes nothing in, and signs nothing.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use benchproof_archive::Archive;
use benchproof_site::{Addresses, Site};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::watch;

use crate::connections;
use crate::error::Error;
use crate::handlers::pages::{answer, missing};
use crate::problem::{Refused, Reply, blocking};
use crate::services::pages::Rendered;
use crate::state::now;

const PATIENCE: Duration = Duration::from_secs(20);

/// It is listening, and answers once it is [`run`](Self::run).
pub struct Viewer {
    shown: Arc<Shown>,
    runtime: Runtime,
    listener: TcpListener,
    pub address: SocketAddr,
}

struct Shown {
    archive: Mutex<Archive>,
    addresses: Addresses,
}

impl Viewer {
    /// Port 0 takes any free one.
    pub fn open(archive: Archive, addresses: Addresses, port: u16) -> Result<Self, Error> {
        let runtime = Runtime::new().map_err(Error::Runtime)?;
        let (listener, address) =
            connections::listen(&runtime, (Ipv4Addr::LOCALHOST, port).into())?;
        let shown = Shown { archive: archive.into(), addresses }.into();
        Ok(Self { shown, runtime, listener, address })
    }

    pub fn run(self, is_cancelled: impl Fn() -> bool) {
        // A store that fetches over HTTP may not be dropped within the runtime.
        let Self { shown, runtime, listener, .. } = self;
        let router = Router::new().fallback(get(page)).with_state(Arc::clone(&shown));
        let (_serving, stop) = watch::channel(());
        runtime.spawn(connections::serve(listener, router, PATIENCE, stop));
        while !is_cancelled() {
            std::thread::sleep(Duration::from_millis(20));
        }
        drop(runtime);
    }
}

async fn page(State(shown): State<Arc<Shown>>, uri: Uri, headers: HeaderMap) -> Reply<Response> {
    // Any web page could otherwise point a name of its own at this port, and read the store.
    let host = headers.get(header::HOST).and_then(|it| it.to_str().ok()).unwrap_or_default();
    if !["127.0.0.1", "localhost"].contains(&host.split(':').next().unwrap_or_default()) {
        return Ok((StatusCode::FORBIDDEN, "this site is only for localhost\n").into_response());
    }
    blocking(move || {
        let path = Some(uri.path().trim_start_matches('/')).filter(|path| !path.is_empty());
        let path = path.unwrap_or("index.html");
        let mut archive = shown.archive.lock().unwrap_or_else(PoisonError::into_inner);
        archive.refresh().map_err(Refused::fault)?;
        let site = Site::new(&archive, now(archive.ledger()));
        match site.with_addresses(shown.addresses.clone()).file(path).map_err(Refused::fault)? {
            Some(file) => Ok(answer(StatusCode::OK, Rendered::of(file, false)?)),
            None => missing(path),
        }
    })
    .await
}
