//! A GitHub name is linked by showing that the account lists the volunteer's key among its SSH
//! signing keys. Unlike a key for authentication, such a key gives no right to push.

use std::io::{BufReader, Read};
use std::time::Duration;

use benchproof_archive::hub::wire::Code;
use benchproof_rules::records::{Kind, Profile};
use benchproof_signer::PublicKey;
use reqwest::{StatusCode, Url};
use serde::Deserialize;

use crate::error::Error;
use crate::problem::{Refused, Reply};
use crate::state::SharedArchive;

const MAX_KEYS_BYTES: u64 = 1 << 20;
/// The most that GitHub puts on a page.
const PAGE_KEYS: usize = 100;
const MAX_PAGES: u32 = 3;
const TIMEOUT: Duration = Duration::from_secs(10);
/// A slow GitHub must not take up the threads that pushes need.
const AT_ONCE: usize = 4;

#[derive(Deserialize)]
struct SigningKey {
    key: String,
}

pub(crate) struct GitHub {
    url: Url,
    asking: tokio::sync::Semaphore,
}

impl GitHub {
    pub(crate) fn new(text: &str) -> Result<Self, Error> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| Error::BadUrl { text: text.to_owned() })?;
        Ok(Self { url, asking: tokio::sync::Semaphore::new(AT_ONCE) })
    }

    /// A name that the volunteer has already is not checked again.
    pub(crate) fn check(
        &self,
        archive: &SharedArchive,
        signer: PublicKey,
        profile: &Profile,
    ) -> Reply<()> {
        let Some(name) = &profile.github else { return Ok(()) };
        let archive = archive.read();
        archive.ledger().check_signer(Kind::Profile, signer)?;
        let known = archive.ledger().profile(signer).filter(|_| profile.relayed_for.is_none());
        if known.is_some_and(|known| known.github == profile.github) {
            return Ok(());
        }
        drop(archive);
        let _permit = self.asking.try_acquire().map_err(Refused::fault)?;
        for page in 1..=MAX_PAGES {
            let keys = self.keys_of(name, page)?;
            if keys.iter().any(|it| PublicKey::from_openssh(&it.key).is_ok_and(|key| key == signer))
            {
                return Ok(());
            }
            if keys.len() < PAGE_KEYS {
                break;
            }
        }
        let detail = format!("the GitHub account {name} has no SSH signing key {signer}");
        Err(Refused::new(Code::GithubNotLinked, detail))
    }

    fn keys_of(&self, name: &str, page: u32) -> Reply<Vec<SigningKey>> {
        let mut url = self.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(["users", name, "ssh_signing_keys"]);
        }
        url.set_query(Some(&format!("per_page={PAGE_KEYS}&page={page}")));
        benchproof_archive::install_tls();
        // GitHub refuses a request that has no user agent.
        let client = reqwest::blocking::Client::builder()
            .user_agent("benchproof")
            .redirect(reqwest::redirect::Policy::none())
            .timeout(TIMEOUT);
        let request = client.build().map_err(Refused::fault)?.get(url);
        let response = request.header("accept", "application/vnd.github+json").send();
        let response = response.map_err(Refused::fault)?;
        match response.status() {
            StatusCode::NOT_FOUND => Ok(Vec::new()),
            StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS => {
                let detail = "GitHub is limiting this hub's requests; link the name later";
                Err(Refused::new(Code::Unavailable, detail))
            }
            _ => {
                let response = response.error_for_status().map_err(Refused::fault)?;
                let body = BufReader::new(response.take(MAX_KEYS_BYTES));
                serde_json::from_reader(body).map_err(Refused::fault)
            }
        }
    }
}
