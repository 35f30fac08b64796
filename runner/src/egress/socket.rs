//! A WebSocket to the provider. Each `response.create` on it is a call, answered before the next.

use std::sync::Arc;

use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper::{HeaderMap, Uri};
use hyper_util::rt::TokioIo;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use super::Shared;
use super::mask::Mask;
use crate::calls::{Api, Recording};
use crate::error::Cause;

const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// The request that opened the socket, and its reply.
pub(super) struct Opened {
    pub(super) api: Option<Api>,
    pub(super) uri: Uri,
    pub(super) sent: HeaderMap,
    pub(super) received: HeaderMap,
}

async fn socket(
    upgrade: OnUpgrade,
    role: Role,
) -> Result<WebSocketStream<TokioIo<Upgraded>>, Cause> {
    let config = WebSocketConfig::default()
        .max_frame_size(Some(MAX_MESSAGE_BYTES))
        .max_message_size(Some(MAX_MESSAGE_BYTES));
    Ok(WebSocketStream::from_raw_socket(TokioIo::new(upgrade.await?), role, Some(config)).await)
}

pub(super) async fn relay(
    shared: Arc<Shared>,
    opened: Opened,
    agent: OnUpgrade,
    provider: OnUpgrade,
) -> Result<(), Cause> {
    let (mut agent, mut provider) =
        (socket(agent, Role::Server).await?, socket(provider, Role::Client).await?);
    let mut call: Option<Recording> = None;
    loop {
        tokio::select! {
            message = agent.next() => {
                let Some(Ok(message)) = message else { return Ok(()) };
                if let (Some(api), Message::Text(text)) = (opened.api, &message)
                    && text.contains(r#""response.create""#)
                {
                    let mut next = shared.calls.begin(api, &opened.uri, &opened.sent, text.as_bytes())?;
                    next.begin_reply(200, &opened.received);
                    call = Some(next);
                }
                if !message.is_pong() && provider.send(message).await.is_err() {
                    break;
                }
            }
            message = provider.next() => {
                let Some(Ok(message)) = message else { break };
                let mask = Mask::of(shared.vault.as_deref());
                let masked = match message {
                    Message::Text(text) => {
                        call.iter_mut().for_each(|call| call.event(text.as_bytes()));
                        Message::text(String::from_utf8(mask.whole(text.as_bytes().to_vec()))?)
                    }
                    Message::Binary(bytes) => Message::binary(mask.whole(bytes.to_vec())),
                    Message::Close(_) => break,
                    // Each side's pings are answered here.
                    _ => continue,
                };
                agent.send(masked).await?;
            }
        }
    }
    call.iter_mut().for_each(Recording::end);
    Ok(agent.close(None).await?)
}
