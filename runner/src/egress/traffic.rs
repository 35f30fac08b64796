//! A task's own requests. They get no login, and pass as they are.

use std::sync::{Arc, Mutex};

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::client::conn::http1::SendRequest;
use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;

use super::exchange::{Refused, Reply, ReplyBody};
use super::link::speak_http;
use super::route::NotPublic;
use super::{Answer, Endpoint, Shared, downloads};
use crate::error::Cause;
use crate::machine::locked;

/// A server's end of one of the sandbox's connections.
pub(super) struct Site {
    pub(super) shared: Arc<Shared>,
    pub(super) endpoint: Endpoint,
    pub(super) is_tls: bool,
    kept: Mutex<Option<SendRequest<ReplyBody>>>,
}

impl Site {
    pub(super) fn new(shared: Arc<Shared>, endpoint: Endpoint, is_tls: bool) -> Arc<Self> {
        Arc::new(Self { shared, endpoint, is_tls, kept: Mutex::default() })
    }

    fn authority(&self) -> String {
        let usual_port = if self.is_tls { ":443" } else { ":80" };
        self.endpoint.to_string().trim_end_matches(usual_port).to_owned()
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("http{}://{}{path}", if self.is_tls { "s" } else { "" }, self.authority())
    }

    pub(super) fn check(&self, path: &str) -> Result<(), Refused> {
        let reach = &self.shared.reach;
        if reach.allows(&self.endpoint) && !reach.bars(&self.endpoint.host, Some(path)) {
            return Ok(());
        }
        Err(denied(&self.shared, &self.endpoint.to_string()))
    }

    /// The host is the connection's, whatever the request says, or a CDN could serve another site.
    pub(super) async fn send(
        &self,
        mut request: Request<ReplyBody>,
    ) -> Result<Response<Incoming>, Refused> {
        let path = request.uri().path_and_query().map_or("/", |it| it.as_str()).to_owned();
        self.check(request.uri().path())?;
        let sending = async {
            *request.uri_mut() = path.parse()?;
            let headers = request.headers_mut();
            headers.remove(PROXY_AUTHORIZATION);
            headers.remove("proxy-connection");
            headers.insert(HOST, HeaderValue::try_from(self.authority())?);
            let (route, mut kept) = (&self.shared.route, locked(&self.kept).take());
            if let Some(sender) = &mut kept
                && sender.ready().await.is_err()
            {
                kept = None;
            }
            let mut sender = match kept {
                Some(sender) => sender,
                None if self.is_tls => {
                    let stream = route.connect_publicly(&self.endpoint).await?;
                    speak_http(route.secure(&self.endpoint, stream).await?).await?
                }
                None => {
                    let (stream, proxy) = route.connect_plainly(&self.endpoint).await?;
                    if let Some(proxy) = proxy {
                        *request.uri_mut() = self.url(&path).parse()?;
                        let login = proxy.authorization.clone().map(|it| (PROXY_AUTHORIZATION, it));
                        request.headers_mut().extend(login);
                    }
                    speak_http(stream).await?
                }
            };
            let reply = sender.send_request(request).await?;
            *locked(&self.kept) = self.is_tls.then_some(sender);
            Ok::<_, Cause>(reply)
        };
        noted(&self.shared, &self.endpoint, sending.await)
    }
}

pub(super) fn denied(shared: &Shared, target: &str) -> Refused {
    shared.record(target, Answer::Denied);
    let why = match shared.reach.is_open() {
        true => "the task's network does not reach this address",
        false => "this host is not on the agent's list",
    };
    Refused(StatusCode::FORBIDDEN, why.to_owned())
}

/// Logs an attempt. The cause of a failure is not passed on, since it may name the user's proxy.
pub(super) fn noted<T>(
    shared: &Shared,
    endpoint: &Endpoint,
    result: Result<T, Cause>,
) -> Result<T, Refused> {
    let target = endpoint.to_string();
    match result {
        Err(error) if error.is::<NotPublic>() => Err(denied(shared, &target)),
        Err(_) => {
            shared.record(&target, Answer::Unreachable);
            Err(Refused(StatusCode::BAD_GATEWAY, format!("cannot reach {target}")))
        }
        Ok(done) => {
            shared.record(&target, Answer::Task);
            Ok(done)
        }
    }
}

pub(super) async fn forward(site: Arc<Site>, mut request: Request<Incoming>) -> Reply {
    if let Some(recorder) = site.shared.downloads.clone() {
        return downloads::answer(recorder, site, request).await.unwrap_or_else(Reply::from);
    }
    let near = hyper::upgrade::on(&mut request);
    let mut reply = match site.send(request.map(boxed)).await {
        Ok(reply) => reply,
        Err(refused) => return refused.into(),
    };
    if reply.status() == StatusCode::SWITCHING_PROTOCOLS {
        let far = hyper::upgrade::on(&mut reply);
        tokio::spawn(async {
            let (mut near, mut far) = (TokioIo::new(near.await?), TokioIo::new(far.await?));
            Ok::<_, Cause>(tokio::io::copy_bidirectional(&mut near, &mut far).await?)
        });
    }
    reply.map(boxed)
}

fn boxed(body: Incoming) -> ReplyBody {
    body.map_err(Cause::from).boxed_unsync()
}
