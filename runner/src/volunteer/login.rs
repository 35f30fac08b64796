//! `hub.json`: the address of the hub that the user is logged in to, and its pinned log key.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use benchproof_archive::hub::Client;
use benchproof_archive::hub::wire::About;
use benchproof_signer::VerifierKey;
use benchproof_store::durable;
use serde::{Deserialize, Serialize};

use super::error::{Error, Result};
use super::notice::{Notice, Notify};

const FILE: &str = "hub.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Login {
    pub url: String,
    pub trust: VerifierKey,
}

impl Login {
    /// Asks a hub for its log key. That must be `expected`, or else the one that is pinned for its
    /// address. Nothing is written yet.
    pub fn meet(
        home: &Path,
        url: &str,
        expected: Option<VerifierKey>,
        notify: Notify,
    ) -> Result<(Self, About)> {
        let offered = Client::meet(url)?.trust;
        let hub = Client::new(url, offered.clone(), None)?;
        let pinned = Self::read(home).ok().flatten().filter(|login| login.url == hub.url());
        match expected.or(pinned.map(|login| login.trust)) {
            Some(expected) if expected != offered => {
                let (offered, expected) = (offered.into(), expected.into());
                return Err(Error::OtherLogKey { offered, expected });
            }
            Some(_) => {}
            None => notify(Notice::UncheckedLogKey),
        }
        Ok((Self { url: hub.url().to_owned(), trust: offered }, hub.about()?))
    }

    pub fn read(home: &Path) -> Result<Option<Self>> {
        let path = home.join(FILE);
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            bytes => serde_json::from_slice(&bytes.map_err(Error::in_file(&path))?)
                .map_err(Error::in_file(&path)),
        }
    }

    /// Of the user's hub, and of the mirrors that it names if it can be reached.
    pub(crate) fn addresses(home: &Path) -> Vec<String> {
        let Ok(Some(Self { url, .. })) = Self::read(home) else { return Vec::new() };
        let mirrors = Client::meet(&url).map(|about| about.mirrors).unwrap_or_default();
        [url].into_iter().chain(mirrors).collect()
    }

    pub fn write(&self, home: &Path) -> Result<()> {
        durable::create_folder(home)?;
        Ok(durable::write(&home.join(FILE), &serde_json::to_vec_pretty(self)?)?)
    }

    /// Logs out, even if the file is damaged. Returns the hub's address if that could be read.
    pub fn remove(home: &Path) -> Result<Option<String>> {
        let login = Self::read(home).transpose().ok_or(Error::NotLoggedIn)?;
        let path = home.join(FILE);
        fs::remove_file(&path).map_err(Error::in_file(&path))?;
        Ok(login.ok().map(|login| login.url))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_login_can_be_removed_once() {
        let home = tempfile::tempdir().unwrap();
        fs::write(home.path().join(FILE), "{").unwrap();
        assert!(matches!(Login::read(home.path()), Err(Error::InFile { .. })));
        assert!(matches!(Login::remove(home.path()), Ok(None)));
        assert!(matches!(Login::remove(home.path()), Err(Error::NotLoggedIn)));
    }
}
