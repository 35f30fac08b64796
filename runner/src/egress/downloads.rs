//! The tests' requests: answered from the recording, or fetched once and added to it.

use std::collections::BTreeSet;
use std::io::{self, Read, Seek, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use benchproof_formats::Bulk;
use bytes::Bytes;
use futures_util::stream;
use http_body_util::{BodyExt, Limited, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};
use tokio::sync::mpsc::{Sender, channel};
use tokio::time::timeout;
use url::{Position, Url};

use super::exchange::{Refused, Reply, whole};
use super::recording::{Head, Key, head};
use super::traffic::Site;
use super::{Answer, Endpoint};
use crate::error::Cause;
use crate::machine::locked;

/// Of all that one grading fetches.
const MAX_BYTES: u64 = 4 << 30;
const MAX_REQUESTS: usize = 20_000;
const MAX_REQUEST_BYTES: usize = 4 << 20;
const MAX_REDIRECTS: usize = 10;
const SILENCE_LIMIT: Duration = Duration::from_secs(120);
/// These choose among a server's answers.
const CHOOSING: [&str; 2] = ["accept", "git-protocol"];
/// With those, all that goes out. Without ranges and conditions, every answer is whole.
const SENT: [&str; 3] = ["content-encoding", "content-type", "user-agent"];
const KEPT: [&str; 6] = [
    "content-disposition",
    "content-encoding",
    "content-length",
    "content-type",
    "last-modified",
    "location",
];

pub(super) struct Downloads {
    pub(super) recorded: Bulk<'static>,
    pub(super) may_fetch: bool,
    pub(super) news: Mutex<News>,
}

#[derive(Default)]
pub(super) struct News {
    pub(super) fetched: Bulk<'static>,
    /// Each is a method and an address.
    pub(super) failed: BTreeSet<String>,
    bytes: u64,
    requests: usize,
}

type Part = Result<Frame<Bytes>, Cause>;

pub(super) async fn answer(
    downloads: Arc<Downloads>,
    site: Arc<Site>,
    request: Request<Incoming>,
) -> Result<Reply, Refused> {
    let (asked, body) = request.into_parts();
    site.check(asked.uri.path())?;
    let is_gits = asked.method == Method::POST && asked.uri.path().ends_with("/git-upload-pack");
    if !(is_gits || [Method::GET, Method::HEAD].contains(&asked.method)) {
        site.shared.record(&format!("{} {}", asked.method, site.endpoint), Answer::PathDenied);
        return Err(Refused(StatusCode::FORBIDDEN, "tests can only download".into()));
    }
    let body = Limited::new(body, if is_gits { MAX_REQUEST_BYTES } else { 0 }).collect().await;
    let body =
        body.map_err(|it| Refused(StatusCode::PAYLOAD_TOO_LARGE, it.to_string()))?.to_bytes();
    let url = site.url(asked.uri.path_and_query().map_or("/", |it| it.as_str()));
    let choices =
        CHOOSING.map(|name| asked.headers.get(name).map_or(&b""[..], HeaderValue::as_bytes));
    let key = Key::new(asked.method.as_str(), &url, &body, &choices.join(&b'\n'));
    let name = format!("{} {url:.500}", asked.method);

    let fetched = |or_any| {
        let news = locked(&downloads.news);
        key.find(&news.fetched, or_any).map(|folder| (news.fetched.part(&folder), folder))
    };
    let recorded =
        |or_any| key.find(&downloads.recorded, or_any).map(|it| (downloads.recorded.part(&it), it));
    let mut known = recorded(false).or_else(|| fetched(false));
    if known.is_none() && downloads.may_fetch && downloads.spend(1, 0).is_ok() {
        let mut headers = HeaderMap::new();
        for name in CHOOSING.into_iter().chain(SENT) {
            asked.headers.get(name).map(|value| headers.insert(name, value.clone()));
        }
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        match fetch(Arc::clone(&site), &asked.method, &url, &headers, &body).await {
            Ok(reply) => {
                return Ok(
                    passed_on(downloads, &site, (key, name), (asked.method, url), reply).await
                );
            }
            Err(refused @ Refused(StatusCode::FORBIDDEN, _)) => return Err(refused),
            Err(_) => {}
        }
    }
    known = known.or_else(|| recorded(true));
    let Some(Ok(reply)) = known.map(|(bulk, folder)| from_recording(bulk, folder)) else {
        let mut news = locked(&downloads.news);
        (news.failed.len() < MAX_REQUESTS).then(|| news.failed.insert(name));
        (!downloads.may_fetch)
            .then(|| site.shared.record(&site.endpoint.to_string(), Answer::Unreachable));
        return Err(Refused(
            StatusCode::BAD_GATEWAY,
            "this is not recorded, and was not fetched".into(),
        ));
    };
    site.shared.record(&site.endpoint.to_string(), Answer::Recorded);
    Ok(reply)
}

impl Downloads {
    fn spend(&self, requests: usize, bytes: usize) -> io::Result<()> {
        let mut news = locked(&self.news);
        (news.requests, news.bytes) = (news.requests + requests, news.bytes + bytes as u64);
        let is_spent = news.requests > MAX_REQUESTS || news.bytes > MAX_BYTES;
        if is_spent { Err(io::ErrorKind::QuotaExceeded.into()) } else { Ok(()) }
    }
}

/// A redirect to another host is followed here, so that the recording names no mirror of the
/// operator's, and no address that is signed for it.
async fn fetch(
    mut site: Arc<Site>,
    method: &Method,
    url: &str,
    headers: &HeaderMap,
    body: &Bytes,
) -> Result<Response<Incoming>, Refused> {
    let failed = || Refused(StatusCode::BAD_GATEWAY, String::new());
    let first = Url::parse(url).map_err(|_| failed())?;
    // As the client spelled it.
    let mut path = url.match_indices('/').nth(2).map_or("/", |(at, _)| &url[at..]).to_owned();
    for hop in 0..MAX_REDIRECTS {
        let mut request = Request::new(whole(body.clone()));
        *request.uri_mut() = path.parse().map_err(|_| failed())?;
        (*request.method_mut(), *request.headers_mut()) = (method.clone(), headers.clone());
        let reply = timeout(SILENCE_LIMIT, site.send(request)).await.map_err(|_| failed())??;
        let (status, location) = (reply.status(), reply.headers().get(header::LOCATION));
        let location = location.filter(|_| status.is_redirection()).and_then(|it| it.to_str().ok());
        let next = location.and_then(|to| Url::parse(&site.url(&path)).ok()?.join(to).ok());
        let Some(next) = next.filter(|next| hop > 0 || next.host() != first.host()) else {
            let may_pass = status.is_server_error() || [407, 408, 429].contains(&status.as_u16());
            return if may_pass { Err(failed()) } else { Ok(reply) };
        };
        let port = next.port_or_known_default().ok_or_else(failed)?;
        let endpoint =
            Endpoint::parse(next.host_str().unwrap_or_default(), port).ok_or_else(failed)?;
        site = Site::new(Arc::clone(&site.shared), endpoint, next.scheme() == "https");
        path = next[Position::BeforePath..Position::AfterQuery].to_owned();
    }
    Err(failed())
}

/// The client gets each part as it comes. The download goes on if it hangs up, since a replay's
/// client may read further.
async fn passed_on(
    downloads: Arc<Downloads>,
    site: &Site,
    (key, name): (Key, String),
    (method, url): (Method, String),
    reply: Response<Incoming>,
) -> Reply {
    let (status, (given, body)) = (reply.status(), reply.into_parts());
    // A page of error may be that of the operator's proxy.
    let mut body = status.is_success().then_some(body);
    let kept = KEPT.into_iter().filter(|name| status.is_success() || *name == "location");
    let headers = kept
        .filter_map(|it| Some((it.to_owned(), given.headers.get(it)?.to_str().ok()?.to_owned())));
    let head = Head {
        method: method.to_string(),
        url,
        status: status.as_u16(),
        headers: headers.collect(),
    };
    let (reply, parts) = streamed(&head);
    let under_way = Arc::clone(&site.shared.unfinished).read_owned().await;
    tokio::spawn(async move {
        let download = async {
            let mut copy = tempfile::tempfile()?;
            while let Some(body) = &mut body
                && let Some(frame) = timeout(SILENCE_LIMIT, body.frame()).await?
            {
                let data = frame?.into_data().unwrap_or_default();
                downloads.spend(0, data.len()).and_then(|()| copy.write_all(&data))?;
                drop(timeout(SILENCE_LIMIT, parts.send(Ok(Frame::data(data)))).await?);
            }
            copy.rewind()?;
            Ok::<_, Cause>(tokio::task::block_in_place(|| {
                let fetched = &mut locked(&downloads.news).fetched;
                if key.find(fetched, false).is_some() {
                    Ok(())
                } else {
                    key.write(fetched, &head, copy)
                }
            })?)
        };
        let result = download.await;
        // The operator's proxy may refuse what the server would give.
        if result.is_err() || status == StatusCode::FORBIDDEN {
            locked(&downloads.news).failed.insert(name);
        } else {
            locked(&downloads.news).failed.remove(&name);
        }
        drop(under_way);
        if let Err(error) = result {
            drop(parts.send(Err(error)).await);
        }
    });
    reply
}

fn from_recording(bulk: Bulk<'static>, folder: String) -> io::Result<Reply> {
    let (reply, parts) = streamed(&head(&bulk, &folder)?);
    tokio::task::spawn_blocking(move || {
        let mut body = bulk.stream(&format!("{folder}/body"), 0);
        loop {
            let mut part = Vec::new();
            let part = match (&mut body).take(256 << 10).read_to_end(&mut part) {
                Ok(0) => return,
                read => read.map(|_| Frame::data(part.into())).map_err(Cause::from),
            };
            if parts.blocking_send(part).is_err() {
                return;
            }
        }
    });
    Ok(reply)
}

fn streamed(head: &Head) -> (Reply, Sender<Part>) {
    let (parts, mut waiting) = channel(4);
    let body = StreamBody::new(stream::poll_fn(move |context| waiting.poll_recv(context)));
    let mut reply = Response::new(body.boxed_unsync());
    *reply.status_mut() = head.status.try_into().unwrap_or(StatusCode::BAD_GATEWAY);
    for (name, value) in &head.headers {
        let known = KEPT.into_iter().find(|it| it == name).zip(value.parse().ok());
        known.map(|(name, value)| reply.headers_mut().insert(name, value));
    }
    (reply, parts)
}
