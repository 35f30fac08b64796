//! From what a user typed to an object, or an entry of the log.

use benchproof_objects::{Id, Objects, Source};
use benchproof_rules::Attested;
use benchproof_rules::records::{Body, ReportedTrial};
use benchproof_store::Store;

use crate::{Archive, ArchiveError};

#[derive(Debug, thiserror::Error)]
pub enum LookupError {
    #[error("{id} is not a record in the log")]
    NotARecord { id: Id },
    #[error("{id} is no import with a trial {part:?}")]
    NotATrial { id: Id, part: String },
    #[error("{number} could be a position in the log; name the record by more digits of its id")]
    MayBePosition { number: u64 },
    #[error(transparent)]
    Archive(#[from] ArchiveError),
}

/// A whole id is taken as it is, since a records-only clone may not have fetched the object yet.
pub fn resolve(store: &Store, prefix: &str) -> benchproof_objects::Result<Id> {
    match prefix.parse() {
        Ok(id) if store.is_removed(id) => Err(benchproof_objects::Error::Removed { id }),
        Ok(id) if store.promisor()?.is_some() => Ok(id),
        _ => store.resolve(prefix),
    }
}

/// The position of a record, given its own id or its attestation's.
pub fn position(archive: &Archive, id: Id) -> Option<u64> {
    let as_attestation = || archive.log().leaves().iter().position(|leaf| leaf.attestation == id);
    archive.ledger().position(id).or_else(|| as_attestation().map(|index| index as u64))
}

/// The logged record that a unique prefix names, with its position.
pub fn entry(archive: &Archive, prefix: &str) -> Result<(u64, Attested), LookupError> {
    refuse_position(archive, prefix)?;
    let id = archive.store().resolve(prefix).map_err(ArchiveError::Store)?;
    let index = position(archive, id).ok_or(LookupError::NotARecord { id })?;
    Ok((index, archive.entry(index)?))
}

/// The trial that `IMPORT:PART` names, with its import's position. `None` for any other form.
pub fn trial(archive: &Archive, name: &str) -> Result<Option<(u64, ReportedTrial)>, LookupError> {
    let Some((prefix, part)) = name.split_once(':') else { return Ok(None) };
    let (index, Attested { id, record, .. }) = entry(archive, prefix)?;
    let trials = if let Body::Import(import) = record.body { import.trials } else { Vec::new() };
    let trial = part.parse().ok().and_then(|part| trials.into_iter().nth(part));
    trial.map(|trial| Some((index, trial))).ok_or(LookupError::NotATrial { id, part: part.into() })
}

/// Any public object. The current board is found too, although only `publish` stores it.
pub fn object(archive: &Archive, prefix: &str) -> Result<(Id, Vec<u8>), LookupError> {
    refuse_position(archive, prefix)?;
    Ok(stored_or_board(archive, prefix).map_err(ArchiveError::Store)?)
}

/// Taken as the start of an id, a position would name some other object.
fn refuse_position(archive: &Archive, prefix: &str) -> Result<(), LookupError> {
    match prefix.parse() {
        Ok(number) if !prefix.starts_with('0') && number < archive.log().size() => {
            Err(LookupError::MayBePosition { number })
        }
        _ => Ok(()),
    }
}

fn stored_or_board(archive: &Archive, prefix: &str) -> benchproof_objects::Result<(Id, Vec<u8>)> {
    match resolve(archive.store(), prefix) {
        Ok(id) => Ok((id, archive.store().get(id)?.into())),
        Err(unknown @ benchproof_objects::Error::UnknownPrefix { .. }) => {
            let mut held = Objects::new();
            let id = held.put_node(&archive.leaderboard(&archive.ledger().policy()))?.id();
            match id.to_string().starts_with(prefix) {
                true => Ok((id, held.get(id)?.into())),
                false => Err(unknown),
            }
        }
        Err(error) => Err(error),
    }
}
