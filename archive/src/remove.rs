//! Erases one blob for good, and logs that.

use std::collections::BTreeSet;

use benchproof_objects::{Error, Id, closure};
use benchproof_rules::Label;
use benchproof_rules::records::Remove;

use crate::{Archive, ArchiveError, Logged};

impl Archive {
    /// Gives the blob that `prefix` names, and the entry that `sign` appended. A removal that is
    /// logged already is not signed again, but the erasing is repeated, in case it was cut short.
    pub fn remove_blob<E: From<ArchiveError>>(
        &mut self,
        prefix: &str,
        reason: Label,
        sign: impl FnOnce(&mut Self, Remove) -> Result<Logged, E>,
    ) -> Result<(Id, Option<Logged>), E> {
        let blob = self.blob_named(prefix).map_err(ArchiveError::Store)?;
        let mut logged = None;
        if !self.ledger.removed().contains(&blob) {
            let remove = Remove { blob, reason };
            self.check_removable(&remove)?;
            logged = Some(sign(self, remove)?);
        }
        self.erase_removed()?;
        Ok((blob, logged))
    }

    fn blob_named(&self, prefix: &str) -> benchproof_objects::Result<Id> {
        let mut named = BTreeSet::new();
        match self.store.resolve(prefix) {
            Err(Error::UnknownPrefix { .. }) => {}
            found => named.extend([found?]),
        }
        let digits = prefix.to_ascii_lowercase();
        let fits = |id: &Id| id.to_string().starts_with(&digits);
        // A hub has blobs that its replica has never fetched, but the replica has their names.
        if self.is_replica() {
            if let Ok(whole) = digits.parse() {
                return Ok(whole);
            }
            named.extend(closure(&self.store, self.known_roots())?.blobs.into_iter().filter(fits));
        }
        if named.is_empty() {
            named.extend(self.ledger.removed().iter().copied().filter(fits));
        }
        match named.into_iter().take(5).collect::<Vec<_>>()[..] {
            [] => self.store.withheld().resolve(prefix),
            [id] => Ok(id),
            ref several => {
                Err(Error::AmbiguousPrefix { prefix: prefix.into(), candidates: several.to_vec() })
            }
        }
    }
}
