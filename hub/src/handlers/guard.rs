//! What every request passes first: the limits on rate and size. It is also where each is logged.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Instant;

use axum::RequestPartsExt;
use axum::body::HttpBody;
use axum::extract::{ConnectInfo, MatchedPath, Path, Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use benchproof_objects::Id;

use crate::hub::Hub;
use crate::problem::{Refused, Reply};
use crate::services::batches::no_such_batch;
use crate::services::bodies::Payer;
use crate::services::policy::Sender;

pub(crate) const UPLOAD: &str = "/v1/uploads/{record}/{object}";
pub(crate) const PIECE: &str = "/v1/batches/{batch}";

/// Marks the answer to a push by which a vouched key added an entry.
#[derive(Clone, Copy)]
pub(crate) struct ByVouched;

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
        let (Hub { limits, bodies, intake, .. }, (mut head, body)) =
            (&*self.hub, request.into_parts());
        let address = limits.address_of(peer, &head.headers);
        if route != "/healthz" {
            limits.check_rate(address)?;
        }
        let mut limit = (self.body_limit)(route);
        let mut payer =
            if limits.is_favoured(address) { Payer::Favoured } else { Payer::Stranger(address) };
        if route == UPLOAD {
            let ids = head.extract::<Path<(Id, Id)>>().await.map_err(Refused::bad_request)?;
            let awaited =
                intake.staging.awaiting(ids.0.0, ids.0.1).and_then(|(sender, left, most)| {
                    let (left, most) = if left > limit { (limit, limit) } else { (left, most) };
                    let too_large = || Refused::past_limit("the upload", most);
                    (body.size_hint().lower() <= left)
                        .then_some((sender, left))
                        .ok_or_else(too_large)
                });
            (payer, limit) = match awaited {
                Ok((Sender::Vouched, left)) => (Payer::VouchedUploads, left),
                Ok((Sender::OnProbation(_), left)) => (Payer::Stranger(address), left),
                Err(refused) => return bodies.skip(body, limit).await.and(Err(refused)),
            };
        }
        if route == PIECE {
            let batch = head.extract::<Path<Id>>().await.map_err(Refused::bad_request)?;
            if !self.hub.batches.is_waiting(batch.0) {
                return bodies.skip(body, limit).await.and(Err(no_such_batch()));
            }
            payer = Payer::VouchedUploads;
        }
        let (body, _memory) = bodies.read(body, limit, payer).await?;
        let response = next.run(Request::from_parts(head, body.into())).await;
        if response.extensions().get::<ByVouched>().is_some() {
            limits.favour(address);
        }
        Ok(response)
    }
}
