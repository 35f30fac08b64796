use std::{fs, io};

use benchproof_store::{Store, durable};
use serde::{Deserialize, Serialize};

use super::{Error, MirroredObjects, Result};

const FILE: &str = "upstream.json";

/// What a store was cloned from, and on what terms.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Upstream {
    pub location: String,
    /// A verifier key or a trust policy, as text.
    pub trust: String,
}

impl Upstream {
    pub fn of(store: &Store) -> Result<Option<Self>> {
        let path = store.root().join(FILE);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            bytes => bytes.map_err(Error::io("read", &path))?,
        };
        serde_json::from_slice(&bytes).map_err(|source| Error::BadSettings { path, source })
    }

    pub(super) fn save(&self, store: &Store) -> Result<()> {
        let path = store.root().join(FILE);
        let text = serde_json::to_string_pretty(self)
            .map_err(|source| Error::BadSettings { path: path.clone(), source })?;
        Ok(durable::write(&path, format!("{text}\n").as_bytes())?)
    }

    /// Lets a store that was cloned without its blobs fetch each when it is first read.
    pub fn fetch_on_demand(store: &Store) -> Result<()> {
        if let Some(location) = store.promisor()? {
            store.fetch_missing_from(Box::new(MirroredObjects::new(location.parse()?, store)?));
        }
        Ok(())
    }
}
