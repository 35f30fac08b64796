//! An OAuth refresh. Its new tokens go to the volunteer's file, and placeholders to the agent.

use std::sync::Arc;
use std::time::Duration;

use benchproof_rules::records::Ending;
use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::header::CONTENT_LENGTH;
use hyper::http::request::Parts;
use hyper::{Request, Response};
use serde_json::{Map, Value};
use url::form_urlencoded;

use super::exchange::{Refused, Reply, denied, readable, whole};
use super::link::Link;
use super::mask::Mask;
use crate::agent::Vault;

const TOKEN: &str = "refresh_token";
const MAX_REPLY_BYTES: usize = 256 << 10;
const TIMEOUT: Duration = Duration::from_secs(60);

/// A request's fields, which come as JSON or as a form.
struct Grant {
    fields: Map<String, Value>,
    is_json: bool,
}

impl Grant {
    fn read(body: &[u8]) -> Self {
        let json = serde_json::from_slice(body).ok();
        let form =
            || form_urlencoded::parse(body).map(|(name, it)| (name.into(), it.into())).collect();
        Self { is_json: json.is_some(), fields: json.unwrap_or_else(form) }
    }

    /// `None` for any other grant: at the same path, one trades a token for an API key.
    fn placeholder(&self) -> Option<String> {
        let placeholder = self.fields.get(TOKEN)?.as_str()?;
        (self.fields.get("grant_type")? == TOKEN).then(|| placeholder.to_owned())
    }

    fn with(mut self, token: String) -> String {
        self.fields.insert(TOKEN.into(), token.into());
        if self.is_json {
            return Value::Object(self.fields).to_string();
        }
        let pairs = self.fields.iter().filter_map(|(name, value)| Some((name, value.as_str()?)));
        form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
    }
}

/// A refresh token often works only once, so this goes on even if the agent hangs up.
pub(super) async fn renew(
    link: &Arc<Link>,
    vault: &Arc<Vault>,
    head: Parts,
    body: Bytes,
) -> Result<Reply, Refused> {
    let grant = Grant::read(&body);
    let placeholder = grant
        .placeholder()
        .filter(|it| vault.can_refresh(it))
        .ok_or_else(|| denied(link, &head))?;
    let under_way = Arc::clone(&link.shared.unfinished).read_owned().await;
    let (own_link, vault) = (Arc::clone(link), Arc::clone(vault));
    let renewing = tokio::spawn(async move {
        let _under_way = under_way;
        tokio::time::timeout(TIMEOUT, exchange(&own_link, vault, head, grant, &placeholder)).await
    });
    renewing.await.map_err(|error| link.lost(&error))?.map_err(|error| link.lost(&error))?
}

async fn exchange(
    link: &Link,
    vault: Arc<Vault>,
    mut head: Parts,
    grant: Grant,
    placeholder: &str,
) -> Result<Reply, Refused> {
    // Runs refresh one at a time, each with the token that the one before it got.
    let locking = Arc::clone(&vault);
    let lock = tokio::task::spawn_blocking(move || locking.lock()).await;
    let _lock = lock.map_err(|error| link.lost(&error))?.map_err(|error| link.lost(&error))?;
    let body = grant.with(vault.secret_for(placeholder).unwrap_or_default());
    head.headers.remove(CONTENT_LENGTH);
    let reply = link.send(Request::from_parts(head, Full::from(body))).await?;
    let (mut head, body) = readable(link, reply)?.into_parts();
    let body = Limited::new(body, MAX_REPLY_BYTES).collect().await;
    let mut body = body.map_err(|error| link.lost(&*error))?.to_bytes().to_vec();

    if head.status.is_success() {
        let mut issued: Value = serde_json::from_slice(&body).map_err(|error| link.lost(&error))?;
        vault.take_refresh(placeholder, &mut issued);
        body = issued.to_string().into_bytes();
    } else {
        let is_refused = head.status.is_client_error() && head.status != 429;
        let ending = if is_refused { Ending::LoginFailed } else { Ending::ProviderFailed };
        link.shared
            .calls
            .note_trouble(ending, format!("the login was not refreshed: {}", head.status));
    }
    let mask = Mask::of(Some(&vault));
    head.headers.remove(CONTENT_LENGTH);
    mask.headers(&mut head.headers);
    Ok(Response::from_parts(head, whole(mask.whole(body))))
}
