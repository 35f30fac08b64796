//! A GitHub name is linked by showing that the account publishes the volunteer's key.

use std::io::Read;
use std::time::Duration;

use benchproof_archive::hub::wire::Code;
use benchproof_rules::records::{Kind, Profile};
use benchproof_signer::PublicKey;
use reqwest::{StatusCode, Url};

use crate::error::Error;
use crate::problem::{Refused, Reply};
use crate::state::SharedArchive;

const MAX_KEYS_BYTES: u64 = 1 << 20;
const TIMEOUT: Duration = Duration::from_secs(10);
/// A slow GitHub must not take up the threads that pushes need.
const AT_ONCE: usize = 4;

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
        let keys = self.keys_of(name)?;
        if keys.lines().any(|line| PublicKey::from_openssh(line).is_ok_and(|key| key == signer)) {
            return Ok(());
        }
        let detail = format!("the GitHub account {name} does not publish the key {signer}");
        Err(Refused::new(Code::GithubNotLinked, detail))
    }

    fn keys_of(&self, name: &str) -> Reply<String> {
        let _permit = self.asking.try_acquire().map_err(Refused::fault)?;
        let mut url = self.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push(&format!("{name}.keys"));
        }
        benchproof_archive::install_tls();
        let client =
            reqwest::blocking::Client::builder().redirect(reqwest::redirect::Policy::none());
        let response = client.timeout(TIMEOUT).build().and_then(|client| client.get(url).send());
        let (response, mut keys) = (response.map_err(Refused::fault)?, String::new());
        if response.status() != StatusCode::NOT_FOUND {
            let response = response.error_for_status().map_err(Refused::fault)?;
            response.take(MAX_KEYS_BYTES).read_to_string(&mut keys).map_err(Refused::fault)?;
        }
        Ok(keys)
    }
}
