//! One request and its reply: the login goes in, a call is noted, and no secret comes back.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Body, Frame, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Method, Request, Response, StatusCode, Uri};
use tokio::sync::SemaphorePermit;

use super::link::Link;
use super::mask::Mask;
use super::{Answer, PathRule, refresh, socket};
use crate::agent::Vault;
use crate::calls::{Api, Recording};
use crate::error::Cause;

/// A login goes nowhere else, but for Gemini's `key` parameter. A server may repeat any other part of
/// a request in a changed form, which no mask would catch.
const LOGIN_HEADERS: [&str; 4] = ["authorization", "x-api-key", "api-key", "x-goog-api-key"];
/// Those between the agent and the proxy, and those that would hide what a message means.
const NOT_PASSED_ON: [&str; 7] = [
    "proxy-authorization",
    "proxy-connection",
    "sec-websocket-extensions",
    "transfer-encoding",
    "expect",
    "te",
    "x-http-method-override",
];

pub(super) type Reply = Response<ReplyBody>;
pub(super) type ReplyBody = UnsyncBoxBody<Bytes, Cause>;

/// What the proxy answers in the provider's place.
pub(super) struct Refused(pub(super) StatusCode, pub(super) String);

impl From<Refused> for Reply {
    fn from(Refused(status, reason): Refused) -> Self {
        refusal(status, &reason)
    }
}

pub(super) fn refusal(status: StatusCode, reason: &str) -> Reply {
    let mut reply = Response::new(whole(format!("benchproof: {reason}\n")));
    *reply.status_mut() = status;
    reply
}

pub(super) fn whole(body: impl Into<Bytes>) -> ReplyBody {
    Full::new(body.into()).map_err(|never| match never {}).boxed_unsync()
}

pub(super) async fn forward(link: Arc<Link>, request: Request<Incoming>) -> Reply {
    try_forward(&link, request).await.unwrap_or_else(Reply::from)
}

async fn try_forward(link: &Arc<Link>, mut request: Request<Incoming>) -> Result<Reply, Refused> {
    let is_socket = request
        .headers()
        .get(header::UPGRADE)
        .is_some_and(|it| it.as_bytes().eq_ignore_ascii_case(b"websocket"));
    let agents_socket = is_socket.then(|| hyper::upgrade::on(&mut request));
    let ((mut head, body), shared) = (request.into_parts(), &link.shared);
    let (body, memory) = read_whole(link, body).await?;
    prepare(link, &mut head, is_socket)?;
    if let Some(vault) = &shared.vault {
        let is_safe = link.is_tls || !link.endpoint.is_for_tls();
        let is_among = |rules: &[PathRule]| {
            is_safe && rules.iter().any(|it| it.matches(&head.method, head.uri.path()))
        };
        if is_among(&shared.agent.refresh_paths) {
            return refresh::renew(link, vault, head, body).await;
        } else if !is_among(&shared.agent.paths) {
            return Err(denied(link, &head));
        }
        // A secret could otherwise be fetched in parts too short to mask.
        head.headers.remove(header::RANGE);
        put_login(vault, &mut head);
    }

    let (api, headers) = (Api::at(head.uri.path()), head.headers.clone());
    let is_lookup = head.method == Method::GET && !is_socket;
    let begin = |api| shared.calls.begin(api, &head.uri, &headers, &body);
    let mut call = api
        .filter(|_| head.method == Method::POST)
        .map(begin)
        .transpose()
        .map_err(|error| Refused(StatusCode::BAD_REQUEST, error.to_string()))?;
    let uri = head.uri.clone();
    let sent = link.send(Request::from_parts(head, Full::new(body))).await;
    drop(memory);
    let mut reply = sent
        .and_then(|reply| readable(link, reply))
        .inspect_err(|_| call.iter_mut().for_each(Recording::end))?;
    match &mut call {
        Some(call) => call.begin_reply(reply.status().as_u16(), reply.headers()),
        None => shared.calls.note_status(reply.status().as_u16(), is_lookup),
    }

    let mask = Mask::of(shared.vault.as_deref());
    let socket = agents_socket.filter(|_| reply.status() == StatusCode::SWITCHING_PROTOCOLS);
    if let Some(agent) = socket {
        let opened = socket::Opened { api, uri, sent: headers, received: reply.headers().clone() };
        tokio::spawn(socket::relay(
            Arc::clone(shared),
            opened,
            agent,
            hyper::upgrade::on(&mut reply),
        ));
    }
    mask.headers(reply.headers_mut());
    Ok(reply.map(|body| streamed(body, mask, call)))
}

pub(super) fn denied(link: &Link, head: &Parts) -> Refused {
    let target = format!("{} {}{:.200}", head.method, link.endpoint, head.uri.path());
    link.shared.record(&target, Answer::PathDenied);
    Refused(StatusCode::FORBIDDEN, "this request is not among the agent's `paths`".into())
}

async fn read_whole(
    link: &Link,
    mut body: Incoming,
) -> Result<(Bytes, Vec<SemaphorePermit<'_>>), Refused> {
    let (mut bytes, mut memory) = (Vec::new(), Vec::new());
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|error| Refused(StatusCode::BAD_REQUEST, error.to_string()))?;
        let data = frame.into_data().unwrap_or_default();
        let room = link.shared.bodies.try_acquire_many(data.len() as u32);
        let full =
            |_| Refused(StatusCode::SERVICE_UNAVAILABLE, "too much is being sent at once".into());
        match (room.map_err(full)?, memory.last_mut()) {
            (room, Some(held)) => SemaphorePermit::merge(held, room),
            (room, None) => memory.push(room),
        }
        bytes.extend_from_slice(&data);
    }
    Ok((bytes.into(), memory))
}

/// The host is the connection's, whatever the request says, or a CDN could serve another site.
fn prepare(link: &Link, head: &mut Parts, is_socket: bool) -> Result<(), Refused> {
    let usual_port = if link.is_tls { ":443" } else { ":80" };
    let host = HeaderValue::try_from(link.endpoint.to_string().trim_end_matches(usual_port));
    let (Ok(host), Some(path)) = (host, head.uri.path_and_query()) else {
        return Err(Refused(StatusCode::BAD_REQUEST, "this is no request for a path".into()));
    };
    head.uri = path.clone().into();
    for name in NOT_PASSED_ON.into_iter().chain((!is_socket).then_some("upgrade")) {
        head.headers.remove(name);
    }
    head.headers.insert(header::HOST, host);
    head.headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    Ok(())
}

fn put_login(vault: &Vault, head: &mut Parts) {
    for name in LOGIN_HEADERS {
        let Some(Ok(value)) = head.headers.get(name).map(HeaderValue::to_str) else { continue };
        let (scheme, placeholder) = value.split_at(value.find(' ').map_or(0, |space| space + 1));
        let secret = vault
            .secret_for(placeholder)
            .filter(|_| ["", "bearer "].contains(&&*scheme.to_lowercase()));
        if let Some(Ok(mut value)) = secret.map(|it| HeaderValue::try_from(format!("{scheme}{it}")))
        {
            value.set_sensitive(true);
            head.headers.insert(name, value);
        }
    }
    // Gemini also takes its key so.
    let pairs = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
    if let Some(secret) =
        pairs.clone().find(|(name, _)| name == "key").and_then(|(_, it)| vault.secret_for(&it))
    {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(pairs.filter(|(name, _)| name != "key")).append_pair("key", &secret);
        let with_key = Uri::try_from(format!("{}?{}", head.uri.path(), query.finish()));
        head.uri = with_key.unwrap_or_else(|_| head.uri.clone());
    }
}

/// A reply that is compressed, though that was not asked for, could carry the login past the mask.
pub(super) fn readable(
    link: &Link,
    reply: Response<Incoming>,
) -> Result<Response<Incoming>, Refused> {
    let is_packed = |headers: &HeaderMap| {
        headers.get_all(header::CONTENT_ENCODING).iter().any(|it| it != "identity")
    };
    if link.shared.vault.is_some() && is_packed(reply.headers()) {
        return Err(
            link.lost(&std::io::Error::other("its reply is compressed, and was asked not to be"))
        );
    }
    Ok(reply)
}

/// Each part is noted before it is passed on, so the agent never acts on what is not yet noted.
fn streamed(body: Incoming, mask: Mask, call: Option<Recording>) -> ReplyBody {
    let next = async |state: Option<(Incoming, Mask, Option<Recording>)>| {
        let (mut body, mut mask, mut call) = state?;
        let frame = body.frame().await;
        let is_last = frame.as_ref().is_none_or(Result::is_err) || body.is_end_stream();
        let data =
            frame.transpose().map(|it| it.and_then(|it| it.into_data().ok()).unwrap_or_default());
        if let Some(call) = &mut call {
            data.iter().for_each(|data| call.feed(data));
            is_last.then(|| call.end());
            data.is_err().then(|| call.note_cut());
        }
        let frame = data.map(|data| Frame::data(mask.part(data, is_last)));
        Some((frame, (!is_last).then_some((body, mask, call))))
    };
    StreamBody::new(stream::unfold(Some((body, mask, call)), next))
        .map_err(Cause::from)
        .boxed_unsync()
}
