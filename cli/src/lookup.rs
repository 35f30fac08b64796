//! From what a user typed to an object, or an entry of the log.

use benchproof_archive::Archive;
use benchproof_objects::{Id, Source, encode};
use benchproof_rules::Attested;
use benchproof_store::Store;

use crate::failure::{Failure, Result};

/// A whole id is taken as it is, since a records-only clone may not have fetched the object yet.
pub(crate) fn resolve(store: &Store, prefix: &str) -> benchproof_objects::Result<Id> {
    match prefix.parse() {
        Ok(id) if store.is_removed(id) => Err(benchproof_objects::Error::Removed { id }),
        Ok(id) if store.promisor()?.is_some() => Ok(id),
        _ => store.resolve(prefix),
    }
}

/// The position of a record, given its own id or its attestation's.
pub(crate) fn position(archive: &Archive, id: Id) -> Option<u64> {
    let as_attestation = || archive.log().leaves().iter().position(|leaf| leaf.attestation == id);
    archive.ledger().position(id).or_else(|| as_attestation().map(|index| index as u64))
}

/// The logged record that a unique prefix names, with its position.
pub(crate) fn entry(archive: &Archive, prefix: &str) -> Result<(u64, Attested)> {
    let id = archive.store().resolve(prefix)?;
    let index = position(archive, id).ok_or_else(|| {
        Failure::input(format!("{id} is not a record in the log"))
            .hint("`benchproof log` lists them")
    })?;
    Ok((index, archive.entry(index)?))
}

/// Any public object. The current board is found too, although only `publish` stores it.
pub(crate) fn object(archive: &Archive, prefix: &str) -> Result<(Id, Vec<u8>)> {
    match resolve(archive.store(), prefix) {
        Ok(id) => Ok((id, archive.store().get(id)?.into())),
        Err(unknown @ benchproof_objects::Error::UnknownPrefix { .. }) => {
            let board = encode(&archive.leaderboard(&archive.ledger().policy()))?;
            let id = Id::of(&board);
            if id.to_string().starts_with(prefix) { Ok((id, board)) } else { Err(unknown.into()) }
        }
        Err(error) => Err(error.into()),
    }
}
