//! The provider's end of one of the sandbox's connections.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use benchproof_rules::records::Ending;
use bytes::Bytes;
use http_body_util::Full;
use hyper::body::{Body, Incoming};
use hyper::client::conn::http1::{Builder, SendRequest};
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::exchange::Refused;
use super::{Answer, Endpoint, Shared};
use crate::error::{Cause, with_causes};
use crate::machine::locked;

type Sender = SendRequest<Full<Bytes>>;

pub(super) struct Link {
    pub(super) shared: Arc<Shared>,
    pub(super) endpoint: Endpoint,
    pub(super) is_tls: bool,
    kept: Mutex<Option<Sender>>,
}

impl Link {
    /// `endpoint` and `is_tls` are as the sandbox asked. A server that the user named overrides them.
    pub(super) fn new(shared: Arc<Shared>, endpoint: Endpoint, is_tls: bool) -> Arc<Self> {
        let named = shared.agent.server.as_ref().map(|it| (it.endpoint(), it.is_tls()));
        let (endpoint, is_tls) = named.unwrap_or((endpoint, is_tls));
        Arc::new(Self { shared, endpoint, is_tls, kept: Mutex::default() })
    }

    pub(super) async fn send(
        &self,
        request: Request<Full<Bytes>>,
    ) -> Result<Response<Incoming>, Refused> {
        let mut kept = locked(&self.kept).take();
        if let Some(sender) = &mut kept
            && sender.ready().await.is_err()
        {
            kept = None;
        }
        let mut sender = match kept {
            Some(sender) => sender,
            None => self.noted(self.connect().await)?,
        };
        let reply = sender.send_request(request).await.map_err(|error| self.lost(&error))?;
        *locked(&self.kept) = Some(sender);
        Ok(reply)
    }

    async fn connect(&self) -> Result<Sender, Cause> {
        match self.is_tls {
            true => speak_http(self.shared.route.connect_securely(&self.endpoint).await?).await,
            false => speak_http(self.shared.route.connect(&self.endpoint).await?).await,
        }
    }

    /// Logs an attempt to connect.
    pub(super) fn noted<T>(&self, connected: Result<T, Cause>) -> Result<T, Refused> {
        let answer = if connected.is_ok() { Answer::Allowed } else { Answer::Unreachable };
        self.shared.record(&self.endpoint.to_string(), answer);
        connected.map_err(|error| self.lost(&*error))
    }

    pub(super) fn lost(&self, error: &dyn std::error::Error) -> Refused {
        let why = format!("cannot reach {}: {}", self.endpoint, with_causes(error));
        self.shared.calls.note_trouble(Ending::ProviderFailed, why.clone());
        Refused(StatusCode::BAD_GATEWAY, why)
    }
}

pub(super) async fn speak_http<B>(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
) -> Result<SendRequest<B>, Cause>
where
    B: Body<Data = Bytes, Error: Into<Cause>> + Send + 'static,
{
    let (reader, writer) = tokio::io::split(stream);
    let (mut client, stream) = (Builder::new(), tokio::io::join(UntilHangUp(reader), writer));
    let (sender, connection) =
        client.preserve_header_case(true).handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection.with_upgrades());
    Ok(sender)
}

/// Many servers hang up without ending TLS first. That is an end like any other, and no error:
/// HTTP itself tells whether a reply was cut short.
struct UntilHangUp<R>(R);

impl<R: AsyncRead + Unpin> AsyncRead for UntilHangUp<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer).map(|read| match read {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(()),
            read => read,
        })
    }
}
