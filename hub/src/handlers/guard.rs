//! What every request passes first: the limits on rate and size. It is also where each is logged.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Instant;

use axum::extract::{ConnectInfo, MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::hub::Hub;
use crate::problem::Reply;

#[derive(Clone)]
pub(crate) struct Guard {
    pub(crate) hub: Arc<Hub>,
    /// In bytes, by route.
    pub(crate) body_limit: fn(&str) -> u64,
}

pub(crate) async fn guard(
    State(guard): State<Guard>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    let (began, method) = (Instant::now(), request.method().clone());
    // The route, not the address that was asked for: nothing that a client sent is logged.
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("other", MatchedPath::as_str);
    let response = guard.pass(peer.ip(), route, request, next).await.into_response();
    let (status, took) = (response.status().as_u16(), began.elapsed());
    guard.hub.metrics.answered(route, status, took);
    tracing::info!(method = %format_args!("{:.7}", method.as_str()), route, status, ms = took.as_millis() as u64, "request");
    response
}

impl Guard {
    async fn pass(
        &self,
        peer: IpAddr,
        route: &str,
        request: Request,
        next: Next,
    ) -> Reply<Response> {
        let (limits, (head, body)) = (&self.hub.limits, request.into_parts());
        if route != "/healthz" {
            limits.check_rate(peer, &head.headers)?;
        }
        let (body, _memory) = limits.read_body(body, (self.body_limit)(route)).await?;
        Ok(next.run(Request::from_parts(head, body.into())).await)
    }
}
