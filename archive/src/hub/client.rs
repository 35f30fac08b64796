use std::io::Read;
use std::time::Duration;

use benchproof_objects::{Bundle, FilesLimit, Id};
use benchproof_rules::Label;
use benchproof_rules::records::Derivation;
use benchproof_signer::{PublicKey, Receipt, SecretKey, SignedCheckpoint, VerifierKey, merkle};
use reqwest::blocking::RequestBuilder;
use reqwest::{Method, StatusCode, header};
use serde::Serialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::wire::{About, Cells, Proof, Results, Volunteer, Wanted, Work};
use super::{HubError, Result, SignedRequest};

/// How often a request is sent while the hub says to slow down, and the longest wait between.
const TRIES: u32 = 5;
const MAX_WAIT_SECONDS: u64 = 30;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const TIMEOUT: Duration = Duration::from_secs(15 * 60);

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Client {
    address: Address,
    trust: VerifierKey,
    key: Option<SecretKey>,
}

#[derive(Clone, Debug)]
struct Address {
    /// With no `/` at its end.
    url: String,
    http: reqwest::blocking::Client,
}

pub(super) struct Answer {
    pub(super) status: StatusCode,
    url: String,
    body: Vec<u8>,
}

impl Answer {
    pub(super) fn json<T: DeserializeOwned>(self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|_| self.not_a_hub())
    }

    pub(super) fn bundle(self) -> Result<Bundle> {
        Ok(Bundle::read(&self.body[..])?)
    }

    fn not_a_hub(&self) -> HubError {
        HubError::NotAHub { url: self.url.clone(), status: self.status.as_u16() }
    }
}

impl Address {
    fn new(text: &str) -> Result<Self> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && (url.query(), url.fragment(), url.password()) == (None, None, None)
        };
        let url = Url::parse(text).ok().filter(is_plain);
        let url = url.ok_or_else(|| HubError::BadUrl { text: text.to_owned() })?;
        let url = url.as_str().trim_end_matches('/').to_owned();
        crate::install_tls();
        let http = reqwest::blocking::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(TIMEOUT)
            .build();
        match http {
            Ok(http) => Ok(Self { url, http }),
            Err(error) => Err(HubError::Unreachable { url, source: error.into() }),
        }
    }

    fn send(
        &self,
        method: &Method,
        path: &str,
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Answer> {
        let url = format!("{}{path}", self.url);
        let lost = |source| HubError::Unreachable { url: self.url.clone(), source };
        let mut tries = 0;
        let response = loop {
            let response = fill(self.http.request(method.clone(), &url)).send();
            let response = response.map_err(|error| lost(error.without_url().into()))?;
            tries += 1;
            if response.status() != StatusCode::TOO_MANY_REQUESTS || tries == TRIES {
                break response;
            }
            let wait = response.headers().get(header::RETRY_AFTER);
            let wait = wait.and_then(|wait| wait.to_str().ok()?.parse().ok()).unwrap_or(1);
            std::thread::sleep(Duration::from_secs(MAX_WAIT_SECONDS.min(wait)));
        };
        let mut answer = Answer { status: response.status(), url, body: Vec::new() };
        let read = response.take(FilesLimit::default().bytes).read_to_end(&mut answer.body);
        read.map_err(|error| lost(error.into()))?;
        if answer.status.is_success() { Ok(answer) } else { Err(HubError::Refused(answer.json()?)) }
    }

    fn about(&self) -> Result<About> {
        self.send(&Method::GET, "/v1/hub", |request| request)?.json()
    }
}

impl Client {
    /// `key` is needed only for a grader's requests. Nothing is sent yet.
    pub fn new(url: &str, trust: VerifierKey, key: Option<SecretKey>) -> Result<Self> {
        Ok(Self { address: Address::new(url)?, trust, key })
    }

    /// What a hub says of itself, for someone who has not pinned its key yet.
    pub fn meet(url: &str) -> Result<About> {
        Address::new(url)?.about()
    }

    pub fn url(&self) -> &str {
        &self.address.url
    }

    pub fn trust(&self) -> &VerifierKey {
        &self.trust
    }

    pub fn origin(&self) -> &str {
        self.trust.name()
    }

    /// Fails unless the pinned key has signed its checkpoint.
    pub fn about(&self) -> Result<About> {
        let about = self.address.about()?;
        about.checkpoint.verify(&self.trust).map_err(HubError::Untrue)?;
        Ok(about)
    }

    pub fn cells(&self, benchmark: Option<&Label>) -> Result<Cells> {
        let query = [("benchmark", benchmark)];
        self.send(&Method::GET, "/v1/cells", |request| request.query(&query))?.json()
    }

    pub fn volunteer(&self, key: PublicKey) -> Result<Volunteer> {
        self.ask(&format!("/v1/volunteers/{}", hex::encode(key.as_bytes())))?.json()
    }

    pub fn results(&self, key: PublicKey, limit: u32) -> Result<Results> {
        let key = hex::encode(key.as_bytes());
        self.ask(&format!("/v1/volunteers/{key}/results?limit={limit}"))?.json()
    }

    /// Whether the hub can prove that `checkpoint` covers the entry that `receipt` is for.
    pub fn is_under(&self, receipt: &Receipt, checkpoint: &SignedCheckpoint) -> Result<bool> {
        let head @ (size, _) = checkpoint.verify(&self.trust).map_err(HubError::Untrue)?.head();
        if size <= receipt.index {
            return Ok(false);
        }
        let proof: Proof = match self.ask(&format!("/v1/proofs/{}?size={size}", receipt.index)) {
            Err(error) if !error.is_passing() => return Ok(false),
            answer => answer?.json()?,
        };
        let hashes: Vec<_> = proof.hashes.iter().map(|hash| *hash.as_bytes()).collect();
        Ok(merkle::verify_inclusion(receipt.leaf.hash(), receipt.index, head, &hashes).is_ok())
    }

    /// Derivations that no other grader is working on, unless the policy wants more than one.
    /// What is not named in `holding` within two minutes goes to others.
    pub fn take_work(&self, wanted: &Wanted) -> Result<Vec<Derivation>> {
        Ok(self.post_signed("/v1/queue", wanted)?.json::<Work>()?.derivations)
    }

    pub(super) fn send(
        &self,
        method: &Method,
        path: &str,
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Answer> {
        self.address.send(method, path, fill)
    }

    pub(super) fn ask(&self, path: &str) -> Result<Answer> {
        self.send(&Method::GET, path, |request| request)
    }

    /// The time is the hub's own, so a wrong clock here does no harm.
    pub(super) fn post_signed(&self, path: &str, json: &impl Serialize) -> Result<Answer> {
        let key = self.key.as_ref().ok_or(HubError::NoKey)?;
        let (About { instance, time, .. }, body) = (self.about()?, serde_json::to_vec(json)?);
        let mut nonce = [0; 32];
        getrandom::fill(&mut nonce).map_err(benchproof_objects::Error::Random)?;
        let request = SignedRequest { origin: self.origin(), instance, path, body: &body };
        let signature = request.sign(key, time, Id::from_bytes(nonce)).to_string();
        self.send(&Method::POST, path, |request| {
            request.header(header::AUTHORIZATION, &signature).body(body.clone())
        })
    }
}
