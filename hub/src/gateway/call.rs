//! One request, as dradar makes it: a bearer token, and a form.

use std::collections::HashMap;
use std::fmt::Display;
use std::str::FromStr;

use axum::Json;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use benchproof_archive::hub::wire::Pushed;
use benchproof_archive::{Draft, Upload};
use benchproof_rules::records::{Account, RecordBody};
use benchproof_rules::{Label, LoggedClaim, Refusal};
use benchproof_signer::PublicKey;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::{Gateway, account_of};
use crate::problem::Refused;
use crate::state::{Hub, Shared};

const DEFAULT_BENCHMARK: &str = "deep-swe";

pub(super) type Answer<T = Value> = Result<T, Failed>;

/// dradar knows some codes that the hub's own clients don't.
pub(super) struct Failed {
    status: StatusCode,
    pub(super) code: String,
    detail: String,
}

impl Failed {
    pub(super) fn new(status: u16, code: &str, detail: impl Display) -> Self {
        let status = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST);
        Self { status, code: code.to_owned(), detail: detail.to_string() }
    }

    pub(super) fn invalid(field: &str, problem: impl Display) -> Self {
        Self::new(422, "bad_request", format_args!("{field}: {problem}"))
    }
}

impl<E: Into<Refused>> From<E> for Failed {
    fn from(error: E) -> Self {
        let Refused { status, problem } = error.into();
        Self { status, code: problem.code.to_string(), detail: problem.detail }
    }
}

impl IntoResponse for Failed {
    fn into_response(self) -> Response {
        (self.status, Json(json!({"detail": self.detail, "code": self.code}))).into_response()
    }
}

pub(super) struct Call<'a> {
    pub(super) hub: &'a Hub,
    pub(super) gateway: &'a Gateway,
    pub(super) headers: HeaderMap,
    pub(super) fields: HashMap<String, String>,
}

/// Runs `work` where it may block.
pub(super) async fn with_call<T: Send + 'static>(
    hub: Shared,
    headers: HeaderMap,
    fields: HashMap<String, String>,
    work: impl FnOnce(&Call<'_>) -> Answer<T> + Send + 'static,
) -> Answer<T> {
    hub.blocking(move |hub| {
        let gateway = hub.gateway.as_ref().ok_or_else(|| Refused::not_found("gateway here"))?;
        Ok(work(&Call { hub, gateway, headers, fields }))
    })
    .await?
}

pub(super) fn answering(
    handler: fn(&Call<'_>) -> Answer,
) -> impl Clone + Fn(Shared, HeaderMap, Uri, Bytes) -> BoxFuture<'static, Answer<Json<Value>>> {
    move |hub, headers, uri, body| {
        let fields = fields(&uri, &body);
        Box::pin(with_call(hub, headers, fields, move |call| handler(call).map(Json)))
    }
}

/// Those of the query, and of a body that is a form or a JSON object.
pub(super) fn fields(uri: &Uri, body: &[u8]) -> HashMap<String, String> {
    let form = |bytes| url::form_urlencoded::parse(bytes).into_owned();
    let mut fields: HashMap<_, _> = form(uri.query().unwrap_or_default().as_bytes()).collect();
    match serde_json::from_slice::<HashMap<String, Value>>(body) {
        Ok(object) => fields.extend(
            object.into_iter().filter_map(|(key, it)| Some((key, it.as_str()?.to_owned()))),
        ),
        Err(_) => fields.extend(form(body)),
    }
    fields
}

impl Call<'_> {
    pub(super) fn field(&self, name: &str) -> Option<&str> {
        self.fields.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub(super) fn optional<T: FromStr<Err: Display>>(&self, name: &str) -> Answer<Option<T>> {
        self.field(name).map(str::parse).transpose().map_err(|error| Failed::invalid(name, error))
    }

    pub(super) fn parsed<T: FromStr<Err: Display>>(&self, name: &str) -> Answer<T> {
        self.optional(name)?.ok_or_else(|| Failed::invalid(name, "it is missing"))
    }

    pub(super) fn list(&self, name: &str) -> Vec<&str> {
        self.field(name).into_iter().flat_map(|list| list.split(',')).collect()
    }

    pub(super) fn benchmark(&self) -> Answer<Label> {
        let name = self.field("benchmark").or(self.field("benchmark_id"));
        name.unwrap_or(DEFAULT_BENCHMARK).parse().map_err(|it| Failed::invalid("benchmark", it))
    }

    pub(super) fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// It is registered if the log has its profile.
    pub(super) fn account(&self) -> Answer<Account> {
        let token = self.header(header::AUTHORIZATION.as_str()).strip_prefix("Bearer ");
        let archive = self.hub.read();
        let known = |account: &Account| archive.ledger().profile(account.volunteer()).is_some();
        let account = token.map(account_of).filter(known).ok_or_else(|| {
            let detail = "this hub does not know that token; log in afresh, with a nickname";
            Failed::new(401, "unauthorized", detail)
        })?;
        if archive.ledger().is_banned(account.volunteer()) {
            return Err(Refusal::Banned(account.volunteer()).into());
        }
        Ok(account)
    }

    pub(super) fn volunteer(&self) -> Answer<PublicKey> {
        Ok(self.account()?.volunteer())
    }

    /// The caller's claim that `assignment_id` names, ended or not.
    pub(super) fn claim(&self) -> Answer<LoggedClaim> {
        let id: String = self.parsed("assignment_id")?;
        self.claim_named(&id)?.ok_or_else(|| Refused::not_found("such assignment of yours").into())
    }

    pub(super) fn claim_named(&self, id: &str) -> Answer<Option<LoggedClaim>> {
        let volunteer = self.volunteer()?;
        let archive = self.hub.read();
        let found = archive.ledger().claims_of(volunteer).rfind(|it| assignment_id(it) == id);
        Ok(found.cloned())
    }

    pub(super) fn sign(&self, draft: Draft, body: impl RecordBody) -> Answer<Upload> {
        Ok(draft.sign(&self.gateway.key, &self.hub.origin, body).map_err(Refused::fault)?)
    }

    pub(super) fn commit(&self, upload: Upload) -> Answer<Pushed> {
        crate::secrets::scan(&upload, &self.hub.store)?;
        Ok(self.hub.committer.commit_blocking(upload)?)
    }

    pub(super) fn say(&self, body: impl RecordBody) -> Answer<Pushed> {
        self.commit(self.sign(Draft::default(), body)?)
    }
}

/// dradar wants 32 hex digits.
pub(super) fn assignment_id(claim: &LoggedClaim) -> String {
    format!("{:.32}", claim.id)
}

pub(super) fn iso(time: u64) -> String {
    let time = jiff::Timestamp::from_second(time.cast_signed()).unwrap_or(jiff::Timestamp::MAX);
    time.display_with_offset(jiff::tz::Offset::UTC).to_string()
}
