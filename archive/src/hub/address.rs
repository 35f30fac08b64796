//! One request to a hub, through whatever stands in front of it.
//!
//! Any request may be sent twice: a record is logged once, and a grader restates what it holds.

use std::io::Read;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use benchproof_objects::{Bundle, FilesLimit};
use reqwest::blocking::{RequestBuilder, Response};
use reqwest::{Method, StatusCode, header};
use serde::de::DeserializeOwned;
use url::Url;

use super::wire::{About, Code, Problem};
use super::{HubError, Result};
use crate::web::{self, Retries};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const TIMEOUT: Duration = Duration::from_secs(15 * 60);
const MAX_REDIRECTS: usize = 5;
const ABOUT: &str = "/v1/hub";
/// The largest file that a tree can hold comes alone, and this leaves room for its wrapping.
const ANSWER_LIMIT: FilesLimit = FilesLimit { bytes: (1 << 30) + (16 << 20), entries: 200_000 };
const MAX_REFUSAL_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub(super) struct Address {
    /// With no `/` at its end.
    pub(super) url: String,
    /// Where redirects have led, so that no body is sent twice for them again.
    base: Arc<Mutex<String>>,
    http: reqwest::blocking::Client,
}

pub(super) struct Answer {
    pub(super) status: StatusCode,
    url: String,
    body: Vec<u8>,
    is_page: bool,
    location: Option<Url>,
    retry_after: Option<Duration>,
}

impl Answer {
    fn read(reply: Response) -> std::io::Result<Self> {
        let (status, url) = (reply.status(), reply.url().to_string());
        let location = web::header(&reply, header::LOCATION).filter(|_| status.is_redirection());
        let location = location.and_then(|location| reply.url().join(location).ok());
        let (retry_after, says_html) = (web::retry_after(&reply), web::says_html(&reply));
        let limit = if status.is_success() { ANSWER_LIMIT.bytes } else { MAX_REFUSAL_BYTES };
        let mut body = Vec::new();
        match web::decoded(reply).take(limit).read_to_end(&mut body) {
            // A proxy that refuses a body may hang up on its own page.
            Err(error) if status.is_success() => return Err(error),
            Err(error) if status != StatusCode::PAYLOAD_TOO_LARGE => return Err(error),
            _ => {}
        }
        let is_page = web::is_page(says_html, &body);
        Ok(Self { status, url, body, is_page, location, retry_after })
    }

    pub(super) fn json<T: DeserializeOwned>(self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|_| self.not_a_hub())
    }

    pub(super) fn bundle(self) -> Result<Bundle> {
        Bundle::read_within(&self.body[..], ANSWER_LIMIT).map_err(|error| match error {
            // It is something else, or was cut short on the way.
            benchproof_objects::Error::BundleIo { .. } => self.not_a_hub(),
            error => error.into(),
        })
    }

    /// A code that is unknown here may be a gateway's own, so its status decides.
    fn problem(&self) -> Option<Problem> {
        let problem: Problem = serde_json::from_slice(&self.body).ok()?;
        (problem.code != Code::Unknown || !web::may_pass(self.status)).then_some(problem)
    }

    fn not_a_hub(&self) -> HubError {
        HubError::NotAHub { url: self.url.clone(), status: self.status.as_u16() }
    }
}

impl Address {
    pub(super) fn new(text: &str) -> Result<Self> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && (url.query(), url.fragment(), url.password()) == (None, None, None)
        };
        let url = Url::parse(text).ok().filter(is_plain);
        let url = url.ok_or_else(|| HubError::BadUrl { text: text.to_owned() })?;
        let url = url.as_str().trim_end_matches('/').to_owned();
        // reqwest would turn a redirected POST into a GET, and drop a grader's signature.
        let http = web::client()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(TIMEOUT)
            .build();
        match http {
            Ok(http) => Ok(Self { base: Arc::new(url.clone().into()), url, http }),
            Err(error) => Err(HubError::Unreachable { url, source: error.into() }),
        }
    }

    pub(super) fn about(&self) -> Result<About> {
        self.send(&Method::GET, ABOUT, &Ok)?.json()
    }

    /// `fill` is called for each try.
    pub(super) fn send(
        &self,
        method: &Method,
        path: &str,
        fill: &dyn Fn(RequestBuilder) -> Result<RequestBuilder>,
    ) -> Result<Answer> {
        let (mut retries, mut redirects) = (Retries::default(), 0);
        loop {
            let request = self.http.request(method.clone(), format!("{}{path}", self.base()));
            let reply = fill(request.header(header::CACHE_CONTROL, "no-cache"))?.send();
            let lost = |source| HubError::Unreachable { url: self.url.clone(), source };
            let answer = match reply {
                Err(error) if error.is_connect() || error.is_timeout() => {
                    return Err(lost(error.without_url().into()));
                }
                Err(error) => Err(lost(error.without_url().into())),
                Ok(reply) => Answer::read(reply).map_err(|error| lost(error.into())),
            };
            match answer {
                Err(_) if retries.wait(None) => {}
                Err(dropped) => return Err(dropped),
                Ok(it) if web::may_pass(it.status) && retries.wait(it.retry_after) => {}
                Ok(it) if redirects < MAX_REDIRECTS && self.follow(path, &it)? => redirects += 1,
                Ok(answer) => return self.judge(path, answer),
            }
        }
    }

    fn base(&self) -> MutexGuard<'_, String> {
        self.base.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Follows a redirect to the same route. Any other, as to a login page, is no hub's answer.
    fn follow(&self, path: &str, answer: &Answer) -> Result<bool> {
        let (Some(mut to), Ok(from)) = (answer.location.clone(), Url::parse(&answer.url)) else {
            return Ok(false);
        };
        to.set_query(None);
        to.set_fragment(None);
        let route = path.split_once('?').map_or(path, |(route, _)| route);
        let Some(base) = to.as_str().strip_suffix(route) else { return Ok(false) };
        // Withheld content goes to no host that the user did not name, and never loses its TLS.
        if to.host() != from.host() || ![from.scheme(), "https"].contains(&to.scheme()) {
            return Err(HubError::Moved { to: base.to_owned() });
        }
        base.clone_into(&mut self.base());
        Ok(true)
    }

    fn judge(&self, path: &str, answer: Answer) -> Result<Answer> {
        let status = answer.status;
        if status.is_success() {
            return if answer.is_page { Err(answer.not_a_hub()) } else { Ok(answer) };
        }
        if let Some(problem) = answer.problem() {
            return Err(HubError::Refused(problem));
        }
        // A proxy whose hub is down, or that wants a login, may answer so to every request.
        let is_singled_out = || path != ABOUT && self.about().is_ok();
        let is_lasting = status == StatusCode::PAYLOAD_TOO_LARGE
            || (status.is_client_error() && !web::may_pass(status) && is_singled_out());
        Err(match is_lasting {
            true => HubError::Blocked { url: self.url.clone(), status },
            false => answer.not_a_hub(),
        })
    }
}
