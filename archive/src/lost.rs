//! Tells a tree that is gone from one that cannot be reached just now.

use benchproof_objects::{Error, Files, Held};

use crate::hub::HubError;
use crate::hub::wire::Code;
use crate::{Archive, ArchiveError, Result};

impl Archive {
    /// A tree's files, fetched if need be. `None` if some of it has been removed or lost.
    pub fn files_unless_lost(&self, tree: Held) -> Result<Option<Files>> {
        self.fetch_unless_lost(&[tree])?;
        match self.files(tree) {
            Err(Error::Missing { .. }) => Ok(None),
            files => Ok(Some(files?)),
        }
    }

    /// A replica may still have what its hub has lost, as in a restore from a backup.
    pub fn is_lost_upstream(&self, tree: Held) -> Result<bool> {
        let upstream = self.upstream.as_ref().filter(|_| self.ledger.is_hidden(tree));
        let is_there = upstream.map_or(Ok(true), |it| it.has_opening(tree.id()));
        match is_there.map_err(ArchiveError::Upstream) {
            Err(error) if is_loss(&error) => Ok(true),
            is_there => Ok(!is_there?),
        }
    }

    /// Like [`Self::fetch`], but what the hub lacks is left to be found missing when it is read.
    pub fn fetch_unless_lost(&self, trees: &[Held]) -> Result<()> {
        match self.fetch(trees) {
            Err(error) if !is_loss(&error) => Err(error),
            Err(_) if trees.len() > 1 => {
                trees.iter().try_for_each(|tree| self.fetch_unless_lost(&[*tree]))
            }
            _ => Ok(()),
        }
    }
}

fn is_loss(error: &ArchiveError) -> bool {
    match error {
        ArchiveError::Store(error) => matches!(error, Error::Missing { .. }),
        ArchiveError::Upstream(error) => error.downcast_ref::<HubError>().is_some_and(|error| {
            matches!(error, HubError::Store(Error::Missing { .. }))
                || error.code() == Some(Code::NotFound)
        }),
        _ => false,
    }
}
