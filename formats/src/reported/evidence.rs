//! Where the files of imported trials go as they are read.

use std::collections::BTreeSet;
use std::mem;

use benchproof_objects::{Id, Objects};
use benchproof_store::Store;

use super::error::CollectError;

pub(super) const MAX_HELD_BYTES: usize = 1 << 30;
/// Files that are stored together are compressed together.
const BATCH_BYTES: usize = 64 << 20;

#[derive(Clone, Copy)]
pub enum Keep<'a> {
    /// The caller keeps a hold on it until the trials are logged.
    In(&'a Store),
    /// To be sent to a hub with the records.
    InMemory,
    Nothing,
}

pub(super) struct Evidence<'a> {
    keep: Keep<'a>,
    /// The log has had these removed, so they must not come back.
    removed: &'a BTreeSet<Id>,
    held: Objects,
    bytes: usize,
}

impl<'a> Evidence<'a> {
    pub(super) fn new(keep: Keep<'a>, removed: &'a BTreeSet<Id>) -> Self {
        Self { keep, removed, held: Objects::new(), bytes: 0 }
    }

    pub(super) fn add(&mut self, mut objects: Objects) -> Result<(), CollectError> {
        objects.retain(|id| !self.removed.contains(&id));
        self.bytes += objects.iter().map(|(_, bytes)| bytes.len()).sum::<usize>();
        self.held.merge(objects);
        match self.keep {
            Keep::InMemory if self.bytes > MAX_HELD_BYTES => Err(CollectError::TooMuchEvidence),
            _ if self.bytes > BATCH_BYTES => self.flush(),
            _ => Ok(()),
        }
    }

    /// What has not been stored.
    pub(super) fn finish(mut self) -> Result<Objects, CollectError> {
        self.flush()?;
        Ok(self.held)
    }

    fn flush(&mut self) -> Result<(), CollectError> {
        match self.keep {
            Keep::In(store) => store.put(&mem::take(&mut self.held))?,
            Keep::Nothing => self.held = Objects::new(),
            Keep::InMemory => return Ok(()),
        }
        self.bytes = 0;
        Ok(())
    }
}
