//! Accepting connections, and bounding how many there are and how long each may dawdle.

use std::collections::{HashMap, VecDeque};
use std::net::{IpAddr, SocketAddr};
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};

use crate::error::Error;
use crate::services::limits::subscriber;

/// The usual limit on open files is 1,024, and the store needs some.
const MAX_CONNECTIONS: usize = 512;
const MAX_HEAD_BYTES: usize = 64 << 10;
/// A connection takes requests for this long, and has as long again for the last of them. So a
/// client that never reads its answer cannot keep it in memory for good.
const LIFETIME: Duration = Duration::from_secs(15 * 60);
const AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(100);

/// With the address that it got, since port 0 asks for any.
pub(crate) fn listen(
    runtime: &Runtime,
    address: SocketAddr,
) -> Result<(TcpListener, SocketAddr), Error> {
    let cannot_listen = |source| Error::Listen { address, source };
    let listener = runtime.block_on(TcpListener::bind(address)).map_err(cannot_listen)?;
    let bound = listener.local_addr().map_err(cannot_listen)?;
    Ok((listener, bound))
}

/// Serves until the sender of `stop` is dropped, and then answers the requests under way.
pub(crate) async fn serve(
    listener: TcpListener,
    router: Router,
    patience: Duration,
    mut stop: watch::Receiver<()>,
) {
    let (mut tasks, mut open) = (JoinSet::new(), Open::default());
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            _ = stop.changed() => break,
        };
        while tasks.try_join_next().is_some() {}
        match accepted {
            Ok((stream, peer)) => {
                let task = converse(stream, peer, router.clone(), patience, stop.clone());
                open.add(subscriber(peer.ip()), tasks.spawn(task));
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(AFTER_FAILED_ACCEPT).await;
            }
        }
    }
    drop(listener);
    while tasks.join_next().await.is_some() {}
}

async fn converse(
    stream: TcpStream,
    peer: SocketAddr,
    router: Router,
    patience: Duration,
    mut stop: watch::Receiver<()>,
) {
    // Small answers must not wait for an acknowledgement.
    drop(stream.set_nodelay(true));
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: hyper::Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        router.call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(MAX_HEAD_BYTES);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        _ = connection.as_mut() => return,
        _ = stop.changed() => {}
        () = sleep(LIFETIME) => {}
    }
    connection.as_mut().graceful_shutdown();
    drop(timeout(LIFETIME, connection).await);
}

/// The connections of each address, oldest first. Some may have ended.
#[derive(Default)]
struct Open {
    by_address: HashMap<IpAddr, VecDeque<AbortHandle>>,
    count: usize,
}

impl Open {
    /// At the limit, the address that has most loses its oldest. Turning the newcomer away would
    /// let anyone shut the hub by holding connections.
    fn add(&mut self, address: IpAddr, task: AbortHandle) {
        if self.count >= MAX_CONNECTIONS {
            self.by_address.retain(|_, tasks| {
                tasks.retain(|task| !task.is_finished());
                !tasks.is_empty()
            });
            self.count = self.by_address.values().map(VecDeque::len).sum();
        }
        if self.count >= MAX_CONNECTIONS
            && let Some(most) = self.by_address.values_mut().max_by_key(|tasks| tasks.len())
            && let Some(oldest) = most.pop_front()
        {
            oldest.abort();
            self.count -= 1;
        }
        self.by_address.entry(address).or_default().push_back(task);
        self.count += 1;
    }
}
