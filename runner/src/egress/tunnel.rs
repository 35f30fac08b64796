//! A connection from the sandbox. It is tied to one allowed host before any byte is passed on.

use std::convert::Infallible;
use std::sync::Arc;

use benchproof_rules::records::Ending;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper::{Method, Request, Response};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader, DuplexStream};

use super::exchange::{Reply, forward};
use super::link::Link;
use super::traffic::{self, Site};
use super::{Answer, Endpoint, Shared};
use crate::error::Cause;

const TLS_HANDSHAKE: u8 = 0x16;
/// If not, it is a protocol in which the server speaks first.
const CLIENT_SPEAKS_WITHIN: std::time::Duration = std::time::Duration::from_secs(2);

pub(super) async fn serve(shared: Arc<Shared>, connection: DuplexStream, is_agents: bool) {
    answer_each(connection, |request| answer(Arc::clone(&shared), request, is_agents)).await;
}

async fn answer_each<F: Future<Output = Reply>>(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    answer: impl Fn(Request<Incoming>) -> F,
) {
    let service = service_fn(|request| {
        let reply = answer(request);
        async { Ok::<_, Infallible>(reply.await) }
    });
    let mut server = http1::Builder::new();
    let serving = server.preserve_header_case(true).serve_connection(TokioIo::new(stream), service);
    drop(serving.with_upgrades().await);
}

async fn answer(shared: Arc<Shared>, mut request: Request<Incoming>, is_agents: bool) -> Reply {
    let is_tunnel = request.method() == Method::CONNECT;
    let named = request
        .uri()
        .authority()
        .filter(|_| is_tunnel || request.uri().scheme_str() == Some("http"));
    let target = named.map_or("(not a proxy request)".to_owned(), ToString::to_string);
    let endpoint = Endpoint::parse(&target, if is_tunnel { 443 } else { 80 });
    let endpoint = match endpoint {
        Some(it) if is_agents && shared.agent.hosts.contains(&it) => it,
        Some(it) if shared.reach.allows(&it) && is_tunnel => {
            tokio::spawn(tasks_own(shared, it, hyper::upgrade::on(&mut request)));
            return Response::default();
        }
        Some(it) if shared.reach.allows(&it) => {
            return traffic::forward(Site::new(shared, it, false), request).await;
        }
        _ => return traffic::denied(&shared, &target).into(),
    };
    if !is_tunnel {
        return forward(Link::new(shared, endpoint, false), request).await;
    }
    let tunnel = hyper::upgrade::on(&mut request);
    if shared.agent.sealed {
        let link = Link::new(shared, endpoint, false);
        let mut server = match link.noted(link.shared.route.connect(&link.endpoint).await) {
            Ok(server) => server,
            Err(refused) => return refused.into(),
        };
        link.shared.calls.note_connection();
        tokio::spawn(async move {
            tokio::io::copy_bidirectional(&mut TokioIo::new(tunnel.await?), &mut server).await?;
            Ok::<_, Cause>(())
        });
    } else {
        tokio::spawn(look_inside(shared, endpoint, tunnel));
    }
    Response::default()
}

/// Ends TLS, if that is what the sandbox speaks. False if it did not accept the certificate.
async fn answer_inside<F: Future<Output = Reply>, A: Fn(Request<Incoming>) -> F>(
    shared: &Shared,
    endpoint: &Endpoint,
    mut stream: BufReader<TokioIo<Upgraded>>,
    answerer: impl FnOnce(bool) -> A,
) -> Result<bool, Cause> {
    let is_tls = stream.fill_buf().await?.first() == Some(&TLS_HANDSHAKE);
    if !is_tls {
        answer_each(stream, answerer(is_tls)).await;
    } else if let Ok(stream) = shared.authority.acceptor_for(&endpoint.host)?.accept(stream).await {
        answer_each(stream, answerer(is_tls)).await;
    } else {
        shared.record(&endpoint.to_string(), Answer::Distrusted);
        return Ok(false);
    }
    Ok(true)
}

async fn look_inside(
    shared: Arc<Shared>,
    endpoint: Endpoint,
    tunnel: OnUpgrade,
) -> Result<(), Cause> {
    let to_provider = |is_tls| {
        let link = Link::new(Arc::clone(&shared), endpoint.clone(), is_tls);
        move |request| forward(Arc::clone(&link), request)
    };
    let stream = BufReader::new(TokioIo::new(tunnel.await?));
    if !answer_inside(&shared, &endpoint, stream, to_provider).await? {
        let why = "the agent broke off its TLS handshake with the proxy; one that trusts \
                   neither SSL_CERT_FILE nor NODE_EXTRA_CA_CERTS needs `sealed = true`";
        shared.calls.note_trouble(Ending::ProviderFailed, why.to_owned());
    }
    Ok(())
}

/// An agent may also tunnel another protocol, such as SSH. Tests may not, as it cannot be recorded.
async fn tasks_own(
    shared: Arc<Shared>,
    endpoint: Endpoint,
    tunnel: OnUpgrade,
) -> Result<(), Cause> {
    let mut stream = BufReader::new(TokioIo::new(tunnel.await?));
    let first = tokio::time::timeout(CLIENT_SPEAKS_WITHIN, stream.fill_buf()).await;
    let first = first.unwrap_or(Ok(&[]))?;
    let is_tls = first.first() == Some(&TLS_HANDSHAKE);
    let is_http = memchr::memmem::find(first, b" HTTP/1.").is_some();
    let must_be_read = shared.downloads.is_some() || shared.reach.bars(&endpoint.host, None);
    if !is_tls && !is_http && !must_be_read && !endpoint.is_for_tls() && endpoint.port != 80 {
        let connected = shared.route.connect_publicly(&endpoint).await;
        if let Ok(mut server) = traffic::noted(&shared, &endpoint, connected) {
            tokio::io::copy_bidirectional(&mut stream, &mut server).await?;
        }
        return Ok(());
    }
    let to_site = |is_tls| {
        let site = Site::new(Arc::clone(&shared), endpoint.clone(), is_tls);
        move |request| traffic::forward(Arc::clone(&site), request)
    };
    answer_inside(&shared, &endpoint, stream, to_site).await.map(drop)
}
