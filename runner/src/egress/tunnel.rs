//! A connection from the sandbox. It is tied to one allowed host before any byte is passed on.

use std::convert::Infallible;
use std::sync::Arc;

use benchproof_rules::records::Ending;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader, DuplexStream};

use super::exchange::{Reply, forward, refusal};
use super::link::Link;
use super::{Answer, Endpoint, Shared};
use crate::error::Cause;

const TLS_HANDSHAKE: u8 = 0x16;

pub(super) async fn serve(shared: Arc<Shared>, connection: DuplexStream) {
    answer_each(connection, |request| answer(Arc::clone(&shared), request)).await;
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

async fn answer(shared: Arc<Shared>, mut request: Request<Incoming>) -> Reply {
    let is_tunnel = request.method() == Method::CONNECT;
    let named = request
        .uri()
        .authority()
        .filter(|_| is_tunnel || request.uri().scheme_str() == Some("http"));
    let target = named.map_or("(not a proxy request)".to_owned(), ToString::to_string);
    let endpoint = Endpoint::parse(&target, if is_tunnel { 443 } else { 80 });
    let Some(endpoint) = endpoint.filter(|it| shared.agent.hosts.contains(it)) else {
        shared.record(&target, Answer::Denied);
        return refusal(StatusCode::FORBIDDEN, "this host is not on the agent's list");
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

async fn look_inside(
    shared: Arc<Shared>,
    endpoint: Endpoint,
    tunnel: OnUpgrade,
) -> Result<(), Cause> {
    let mut stream = BufReader::new(TokioIo::new(tunnel.await?));
    let is_tls = stream.fill_buf().await?.first() == Some(&TLS_HANDSHAKE);
    let link = Link::new(shared, endpoint, is_tls);
    let pass_on = |request| forward(Arc::clone(&link), request);
    if !is_tls {
        answer_each(stream, pass_on).await;
        return Ok(());
    }
    let acceptor = link.shared.authority.acceptor_for(&link.endpoint.host)?;
    match acceptor.accept(stream).await {
        Ok(stream) => answer_each(stream, pass_on).await,
        Err(_) => {
            link.shared.record(&link.endpoint.to_string(), Answer::Distrusted);
            let why = "the agent broke off its TLS handshake with the proxy; one that trusts \
                       neither SSL_CERT_FILE nor NODE_EXTRA_CA_CERTS needs `sealed = true`";
            link.shared.calls.note_trouble(Ending::ProviderFailed, why.to_owned());
        }
    }
    Ok(())
}
