//! Admitting a log's entries in bulk. They are read on every core, while one thread admits those
//! that were read before.

use std::ops::Deref;

use benchproof_objects::{Id, Source};
use benchproof_signer::Leaves;
use rayon::prelude::*;

use crate::{AttestationError, Attested, Ledger, Refusal, Verified};

const READ_AHEAD: usize = 2048;

/// Why a logged entry does not hold.
#[derive(Debug, thiserror::Error)]
pub enum EntryError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Attestation(#[from] AttestationError),
}

/// After an error, the ledger's size is the position of the entry that does not hold.
impl Ledger {
    /// Checks the signature of each entry that the ledger lacks, and admits it.
    pub fn verify_entries(
        &mut self,
        log: &Leaves,
        objects: &impl Source,
    ) -> Result<(), EntryError> {
        self.admit_each(log, log.size(), objects, |id| Verified::read(objects, id))
    }

    /// For this machine's own store, where signatures were checked on the way in.
    pub fn replay_entries(
        &mut self,
        log: &Leaves,
        size: u64,
        objects: &impl Source,
    ) -> Result<(), EntryError> {
        self.admit_each(log, size, objects, |id| Attested::read_trusted(objects, id).map(Box::new))
    }

    fn admit_each<E: Deref<Target = Attested> + Send>(
        &mut self,
        log: &Leaves,
        size: u64,
        objects: &impl Source,
        read: impl Fn(Id) -> Result<E, AttestationError> + Sync,
    ) -> Result<(), EntryError> {
        let roots = |size| log.tree().root_at(size).unwrap_or_default();
        let end = size.min(log.size()) as usize;
        let read = |first: usize| -> Vec<_> {
            let leaves = (first..end.min(first + READ_AHEAD)).into_par_iter();
            leaves.map(|at| log.all()[at]).map(|it| (it.time, read(it.attestation))).collect()
        };
        let mut chunks = (self.entries.len()..end).step_by(READ_AHEAD);
        let mut ready = chunks.next().map(read);
        while let Some(entries) = ready.take() {
            let admit = || -> Result<(), EntryError> {
                for (time, entry) in entries {
                    self.admit(&*entry?, time, objects, &roots)?;
                }
                Ok(())
            };
            let Some(next) = chunks.next() else { return admit() };
            let (admitted, next) = rayon::join(admit, || read(next));
            admitted?;
            ready = Some(next);
        }
        Ok(())
    }
}
