//! Looks through an image for credentials, before anyone else gets it.

use std::collections::BTreeSet;
use std::io::Read;

use benchproof_formats::layer::{Change, Kind};
use benchproof_formats::scrub::Scrubber;

use crate::{Config, Member, Result, Shelf};

const MAX_SCANNED_BYTES: u64 = 1 << 20;
/// By how their paths end. In these, whatever may be a credential counts.
const LOGIN_FILES: [&str; 14] = [
    "/.aws/credentials",
    "/.cargo/credentials.toml",
    "/.docker/config.json",
    "/.env",
    "/.git-credentials",
    "/.git/config",
    "/.gitconfig",
    "/.netrc",
    "/.npmrc",
    "/.pypirc",
    "/apt/auth.conf",
    "/huggingface/token",
    "/pip.conf",
    "/sources.list",
];

impl Shelf {
    /// Where a credential seems to be. Every layer counts, since a later one only hides a file.
    /// What installers have put in place is passed over: libraries' tests are full of made-up keys.
    pub fn secrets_in(&self, config: &Config) -> Result<BTreeSet<String>> {
        let (scrubber, mut places) = (Scrubber::default(), BTreeSet::new());
        if scrubber.credential_in(&config.bytes).is_some() {
            places.insert("its variables or its history".to_owned());
        }
        for layer in &config.layers {
            self.skim(*layer, |member, content| {
                let Member::Change(change @ Change { kind: Kind::File(1..=MAX_SCANNED_BYTES), .. }) = member
                else {
                    return Ok(());
                };
                let (path, mut bytes) = (change.path.to_string(), Vec::new());
                let is_login = LOGIN_FILES.iter().any(|it| path.ends_with(it)) || path.contains("/.ssh/");
                let is_own = !change.is_installed() || path.ends_with("/.git/config");
                let is_among_tools = path.contains("/.cargo/") || path.ends_with("/huggingface/token");
                if is_own || is_login && is_among_tools {
                    content.take(MAX_SCANNED_BYTES).read_to_end(&mut bytes)?;
                }
                let holds_one = match is_login {
                    true => scrubber.credential_in(&bytes).is_some(),
                    false => !bytes.contains(&0) && !scrubber.artifact(&bytes).redacted.is_empty(),
                };
                places.extend(holds_one.then_some(path));
                Ok(())
            })?;
        }
        Ok(places)
    }
}
