//! One request, as dradar makes it: a bearer token, and a form.

use std::collections::HashMap;
use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use axum::http::{HeaderMap, Uri, header};
use benchproof_archive::Draft;
use benchproof_archive::hub::wire::Pushed;
use benchproof_objects::Id;
use benchproof_rules::records::{Account, RecordBody};
use benchproof_rules::{Label, LoggedClaim, Refusal};
use benchproof_signer::PublicKey;
use serde_json::Value;

use super::failure::{Answer, Failed};
use super::state::Gateway;
use crate::hub::Hub;
use crate::problem::{Refused, blocking};
use crate::services::intake::Received;

const DEFAULT_BENCHMARK: &str = "deep-swe";

pub(super) struct Context {
    pub(super) hub: Arc<Hub>,
    pub(super) gateway: Option<Gateway>,
}

pub(super) type Shared = axum::extract::State<Arc<Context>>;

pub(super) struct Call<'a> {
    pub(super) hub: &'a Hub,
    pub(super) gateway: &'a Gateway,
    headers: HeaderMap,
    fields: HashMap<String, String>,
}

/// Runs `work` where it may block.
pub(super) async fn with_call<T: Send + 'static>(
    context: Shared,
    headers: HeaderMap,
    fields: HashMap<String, String>,
    work: impl FnOnce(&Call<'_>) -> Answer<T> + Send + 'static,
) -> Answer<T> {
    blocking(move || {
        let gateway = context.gateway.as_ref().ok_or_else(|| Refused::not_found("gateway here"))?;
        Ok(work(&Call { hub: &context.hub, gateway, headers, fields }))
    })
    .await?
}

/// The fields of the query, and of a body that is a form or a JSON object.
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

    /// The token's account. It is registered if the log has its profile.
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

    /// Signs a record with the gateway's key, and returns once it is in the log.
    pub(super) fn append_with(&self, draft: Draft, body: impl RecordBody) -> Answer<Pushed> {
        let upload =
            draft.sign(&self.gateway.key, &self.hub.origin, body).map_err(Refused::fault)?;
        match self.hub.intake.check(&self.hub.archive, upload)? {
            Received::Whole(checked) => Ok(self.hub.committer.commit_blocking(*checked)?),
            Received::Known(pushed) => Ok(*pushed),
            Received::Lacks(_) => Err(Failed::new(500, "unavailable", "the record is not whole")),
        }
    }

    pub(super) fn append(&self, body: impl RecordBody) -> Answer<Pushed> {
        self.append_with(Draft::default(), body)
    }
}

/// dradar wants 32 hex digits.
pub(super) fn assignment_id(claim: &LoggedClaim) -> String {
    format!("{:.32}", claim.id)
}

pub(super) fn account_of(token: &str) -> Account {
    Account(Id::of(format!("benchproof token {token}").as_bytes()))
}
