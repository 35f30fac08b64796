use benchproof_objects::Id;
use benchproof_rules::Label;
use benchproof_rules::records::Derivation;
use benchproof_signer::{PublicKey, Receipt, SecretKey, SignedCheckpoint, VerifierKey, merkle};
use reqwest::blocking::RequestBuilder;
use reqwest::{Method, header};
use serde::Serialize;

use super::address::{Address, Answer};
use super::wire::{About, Cells, Proof, Results, Volunteer, Wanted, Work};
use super::{HubError, Result, SignedRequest};

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Client {
    address: Address,
    trust: VerifierKey,
    key: Option<SecretKey>,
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

    /// In the states that `volunteer` finds them in, which differ while it is on probation.
    pub fn cells_for(
        &self,
        benchmark: Option<&Label>,
        volunteer: Option<PublicKey>,
    ) -> Result<Cells> {
        let volunteer = volunteer.map(|key| hex::encode(key.as_bytes()));
        let query = [("benchmark", benchmark.map(|it| &**it)), ("volunteer", volunteer.as_deref())];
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
    pub(crate) fn is_under(
        &self,
        receipt: &Receipt,
        checkpoint: &SignedCheckpoint,
    ) -> Result<bool> {
        let head @ (size, _) = checkpoint.verify(&self.trust).map_err(HubError::Untrue)?.head();
        if size <= receipt.index {
            return Ok(false);
        }
        let proof: Proof = match self.ask(&format!("/v1/proofs/{}?size={size}", receipt.index)) {
            Err(error) if error.code().is_some_and(|code| !code.is_passing()) => return Ok(false),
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
        self.address.send(method, path, &|request| Ok(fill(request)))
    }

    pub(super) fn ask(&self, path: &str) -> Result<Answer> {
        self.send(&Method::GET, path, |request| request)
    }

    pub(super) fn post_signed(&self, path: &str, json: &impl Serialize) -> Result<Answer> {
        self.post_signed_bytes(path, "application/json", serde_json::to_vec(json)?)
    }

    /// The time is the hub's own, so a wrong clock here does no harm.
    pub(super) fn post_signed_bytes(
        &self,
        path: &str,
        kind: &str,
        body: Vec<u8>,
    ) -> Result<Answer> {
        let key = self.key.as_ref().ok_or(HubError::NoKey)?;
        let About { instance, time, .. } = self.about()?;
        let request = SignedRequest { origin: self.origin(), instance, path, body: &body };
        // Each try has its own nonce, since the hub may have seen the one before.
        self.address.send(&Method::POST, path, &|builder| {
            let mut nonce = [0; 32];
            getrandom::fill(&mut nonce).map_err(benchproof_objects::Error::Random)?;
            let signature = request.sign(key, time, Id::from_bytes(nonce)).to_string();
            let builder = builder.header(header::CONTENT_TYPE, kind);
            Ok(builder.header(header::AUTHORIZATION, signature).body(body.clone()))
        })
    }
}
