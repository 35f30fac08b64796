//! Reading a public copy as if it were a store.
//!
//! Its records are cloned into a cache, with every signature and rule checked, and each blob is
//! fetched when it is first read. The copy itself is never written to.

use std::path::Path;

use benchproof_objects::Id;
use benchproof_store::{Hold, Store, durable};
use benchproof_verifier::copy::CHECKPOINT;

use super::clone::{absolute, first_to_accept};
use super::{CloneError, Error, Location, NewClone, Progress, Pull, Upstream};

impl Location {
    /// `None` if `path` is a store, or neither an address nor a folder with a public copy.
    pub fn of_copy(path: &Path) -> Result<Option<Self>, Error> {
        match path.to_str().filter(|text| text.contains("://")) {
            Some(address) => address.parse().map(Some),
            None => Ok(Some(Self::Folder(path.to_owned()))
                .filter(|it| path.join(CHECKPOINT).is_file() && it.as_store().is_none())),
        }
    }

    /// Under the first of the `trusted` keys or policies that accepts it. `caches` keeps a folder
    /// for each copy, so that the next reading fetches only what is new.
    pub fn open_as_store(
        self,
        trusted: Vec<String>,
        caches: &Path,
        progress: Progress<'_>,
    ) -> Result<Store, CloneError> {
        let source = absolute(self)?;
        let location = source.to_string();
        let at_source = |source| CloneError::Source { location: location.clone(), source };
        let (text, trust) = first_to_accept(trusted, &source)?;
        let root =
            caches.join(format!("store-{:.32}", Id::of(format!("{location} {text}").as_bytes())));
        durable::create_folder(caches).map_err(CloneError::Create)?;
        let _alone = Hold::exclusive(&root.with_extension("lock")).map_err(CloneError::Create)?;
        let NewClone { source, trust, .. } = NewClone::under(source, (text, trust), &root, true)?;
        let mirror = &source.open().map_err(at_source)?;
        let pull = Pull { mirror, trust: &trust, complete: false, progress };
        if pull.run(&root).map_err(at_source)?.behind {
            return Err(CloneError::Behind { location, cache: root });
        }
        let store = Store::open(&root).map_err(CloneError::Create)?;
        Upstream::fetch_on_demand(&store).map_err(at_source)?;
        Ok(store)
    }
}
