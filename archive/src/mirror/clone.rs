//! Making the store that a first pull fills.

use std::io;
use std::path::{self, Path, PathBuf};

use benchproof_signer::Trust;
use benchproof_store::Store;

use super::{Error, Location, Upstream};
use crate::Archive;

#[derive(Debug, thiserror::Error)]
pub enum CloneError {
    #[error("{location} is a store, not a public copy")]
    IsAStore { location: String },
    #[error("cannot find {}", path.display())]
    BadPath { path: PathBuf, source: io::Error },
    #[error("no key is trusted")]
    NobodyTrusted,
    #[error(
        "{location} has fewer entries than when it was last read; what it had is in {}",
        cache.display()
    )]
    Behind { location: String, cache: PathBuf },
    #[error(transparent)]
    BadTrust(#[from] benchproof_signer::Error),
    #[error("{location}")]
    Source { location: String, source: Error },
    #[error(transparent)]
    Create(benchproof_objects::Error),
    #[error("cannot note what the store is a clone of")]
    Note(#[source] Error),
}

/// A store that knows its upstream, and may have no log yet.
pub struct NewClone {
    pub store: Store,
    pub source: Location,
    pub trust: Trust,
}

impl NewClone {
    /// Keeps the first of the `trusted` keys or policies that accepts the source's checkpoint. A
    /// store that the same clone left at `root` is used again.
    pub fn start(
        source: Location,
        trusted: Vec<String>,
        root: &Path,
        records_only: bool,
    ) -> Result<Self, CloneError> {
        let source = absolute(source)?;
        // Before the store is made, so that a wrong address or key leaves nothing behind.
        let accepting = first_to_accept(trusted, &source)?;
        Self::under(source, accepting, root, records_only)
    }

    /// With what [`first_to_accept`] has found.
    pub(super) fn under(
        source: Location,
        (text, trust): (String, Trust),
        root: &Path,
        records_only: bool,
    ) -> Result<Self, CloneError> {
        let upstream = Upstream { location: source.to_string(), trust: text };
        let store = match Store::open(root) {
            Ok(store) if !Archive::exists(&store) => store,
            // It may have been cut short after it had its log.
            Ok(store) if is_clone_of(&store, &upstream, records_only) => {
                return Ok(Self { store, source, trust });
            }
            _ => Store::create(root).map_err(CloneError::Create)?,
        };
        let promised = store.set_promisor(records_only.then_some(&upstream.location));
        promised
            .map_err(Error::Store)
            .and_then(|()| upstream.save(&store))
            .map_err(CloneError::Note)?;
        Ok(Self { store, source, trust })
    }
}

fn is_clone_of(store: &Store, upstream: &Upstream, records_only: bool) -> bool {
    Upstream::of(store).is_ok_and(|noted| noted.as_ref() == Some(upstream))
        && store.promisor().is_ok_and(|promisor| promisor.is_some() == records_only)
}

pub(super) fn absolute(copy: Location) -> Result<Location, CloneError> {
    match copy {
        _ if copy.as_store().is_some() => Err(CloneError::IsAStore { location: copy.to_string() }),
        Location::Folder(path) => path::absolute(&path)
            .map(Location::Folder)
            .map_err(|source| CloneError::BadPath { path, source }),
        remote => Ok(remote),
    }
}

pub(super) fn first_to_accept(
    texts: Vec<String>,
    from: &Location,
) -> Result<(String, Trust), CloneError> {
    let at_source = |source| CloneError::Source { location: from.to_string(), source };
    let (mirror, mut refusal) = (from.open().map_err(at_source)?, CloneError::NobodyTrusted);
    for text in texts {
        let trust: Trust = text.parse()?;
        match mirror.trusted_checkpoint(&trust) {
            Ok(_) => return Ok((text, trust)),
            Err(error @ Error::Untrusted(_)) => refusal = at_source(error),
            Err(error) => return Err(at_source(error)),
        }
    }
    Err(refusal)
}
