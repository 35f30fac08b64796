//! What every request passes first: the limits on rate and size. It is also where each is logged.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::body::{Body, HttpBody};
use axum::extract::{ConnectInfo, MatchedPath, Request};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use benchproof_archive::hub::wire::Code;
use futures_util::StreamExt;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::problem::{Refused, Reply};
use crate::routes::body_limit;
use crate::state::{Hub, Shared, locked};

/// An address that has been quiet may send this many seconds' worth at once.
const BURST: Duration = Duration::from_secs(10);
const BODIES_IN_MEMORY_BYTES: usize = 1 << 30;
const BODY_TIMEOUT: Duration = Duration::from_secs(10 * 60);

pub(crate) struct Limits {
    interval: Duration,
    behind_proxy: bool,
    /// When each address will have paid for what it has sent.
    paid_until: Mutex<HashMap<IpAddr, Instant>>,
    memory: Semaphore,
}

impl Limits {
    pub(crate) fn new(rate: std::num::NonZeroU32, behind_proxy: bool) -> Self {
        Self {
            interval: Duration::from_secs(1) / rate.get(),
            behind_proxy,
            paid_until: Mutex::default(),
            memory: Semaphore::new(BODIES_IN_MEMORY_BYTES),
        }
    }

    pub(crate) fn forget_quiet_addresses(&self) {
        let now = Instant::now();
        locked(&self.paid_until).retain(|_, until| *until > now);
    }

    fn admit(&self, peer: IpAddr, request: &Request) -> Reply<()> {
        // The last address is the one that the proxy itself added.
        let forwarded = request.headers().get_all("x-forwarded-for").iter().next_back();
        let forwarded = forwarded.filter(|_| self.behind_proxy);
        let forwarded =
            forwarded.and_then(|it| it.to_str().ok()?.rsplit(',').next()?.trim().parse().ok());
        let address = match forwarded.unwrap_or(peer).to_canonical() {
            // One subscriber has a whole /64.
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        };
        let (now, mut paid_until) = (Instant::now(), locked(&self.paid_until));
        let until = paid_until.entry(address).or_insert(now);
        if *until > now + BURST {
            return Err(Refused::new(Code::RateLimited, "too many requests from this address"));
        }
        *until = now.max(*until) + self.interval;
        Ok(())
    }

    /// Memory is taken as bytes arrive, so a slow client holds no more than it has sent.
    async fn read(&self, body: Body, limit: u64) -> Reply<(Vec<u8>, Vec<SemaphorePermit<'_>>)> {
        if body.size_hint().lower() > limit {
            return Err(Refused::past_limit("the request's body", limit));
        }
        let (mut chunks, mut bytes, mut permits) =
            (body.into_data_stream(), Vec::new(), Vec::new());
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(Refused::bad_request)?;
            if (bytes.len() + chunk.len()) as u64 > limit {
                return Err(Refused::past_limit("the request's body", limit));
            }
            let permit = self.memory.try_acquire_many(chunk.len() as u32);
            permits.push(permit.map_err(|_| Refused::new(Code::Unavailable, "the hub is busy"))?);
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes, permits))
    }
}

pub(crate) async fn guard(
    hub: Shared,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    let (began, method) = (Instant::now(), request.method().clone());
    // The route, not the address that was asked for: nothing that a client sent is logged.
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("other", MatchedPath::as_str);
    let response = guarded(&hub, peer.ip(), route, request, next).await.into_response();
    let (status, took) = (response.status().as_u16(), began.elapsed());
    hub.metrics.answered(route, status, took);
    tracing::info!(method = %format_args!("{:.7}", method.as_str()), route, status, ms = took.as_millis() as u64, "request");
    response
}

async fn guarded(
    hub: &Hub,
    peer: IpAddr,
    route: &str,
    request: Request,
    next: Next,
) -> Reply<Response> {
    if route != "/healthz" {
        hub.limits.admit(peer, &request)?;
    }
    let (head, body) = request.into_parts();
    let read = tokio::time::timeout(BODY_TIMEOUT, hub.limits.read(body, body_limit(route))).await;
    let too_slow = |_| Refused::new(Code::Unavailable, "the request's body took too long");
    let (body, _memory) = read.map_err(too_slow)??;
    Ok(next.run(Request::from_parts(head, body.into())).await)
}
