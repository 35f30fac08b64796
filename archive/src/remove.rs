//! Erases one blob for good, and logs that.

use benchproof_objects::{Error, Id};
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
        match self.store.resolve(prefix) {
            // A hub has blobs that its replica has never fetched.
            Err(Error::UnknownPrefix { .. }) if self.is_replica() => prefix.parse(),
            Err(Error::UnknownPrefix { .. }) => {
                let mut removed = self.ledger.removed().iter().copied();
                let earlier = removed.find(|id| id.to_string().starts_with(prefix));
                earlier.map_or_else(|| self.store.withheld().resolve(prefix), Ok)
            }
            found => found,
        }
    }
}
