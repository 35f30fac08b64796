//! The ledger, cached in the store's index, so that a command replays only the newest entries.
//! A snapshot that does not fit the log or this release is ignored.

use benchproof_signer::Log;
use benchproof_store::{Id, Store};

use crate::Ledger;

const KEY: &str = concat!("ledger-", env!("CARGO_PKG_VERSION"));

pub(super) fn load(store: &Store, log: &Log) -> Option<Ledger> {
    let bytes = store.cached(KEY).ok()??;
    let (content, checksum) = bytes.split_last_chunk()?;
    if Id::of(content).as_bytes() != checksum {
        return None;
    }
    let (root, mut ledger): ([u8; 32], Ledger) = postcard::from_bytes(content).ok()?;
    if ledger.size() > log.size() || log.root_at(ledger.size()) != root {
        return None;
    }
    ledger.positions = ledger.entries.iter().map(|entry| entry.id).zip(0..).collect();
    ledger.attempts.restore();
    Some(ledger)
}

/// `None` if it could not be saved, which costs only time.
pub(super) fn save(store: &Store, log: &Log, ledger: &Ledger) -> Option<()> {
    let mut bytes = postcard::to_stdvec(&(log.root_at(ledger.size()), ledger)).ok()?;
    bytes.extend(Id::of(&bytes).as_bytes());
    store.cache(KEY, &bytes).ok()
}
