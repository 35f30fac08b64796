//! What the log says about keys.

use std::collections::{BTreeMap, BTreeSet};

use benchproof_rules::records::Role;
use benchproof_rules::{Entry, Ledger};
use benchproof_signer::PublicKey;

pub fn roles_by_key(ledger: &Ledger) -> BTreeMap<PublicKey, BTreeSet<Role>> {
    let mut holders: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (key, role) in ledger.grants() {
        holders.entry(key).or_default().insert(role);
    }
    holders
}

/// Among the keys that have signed an entry, or hold a role.
pub fn key_with_fingerprint(ledger: &Ledger, fingerprint: &str) -> Option<PublicKey> {
    let signers = ledger.entries().iter().map(|entry| entry.signer);
    let known: BTreeSet<PublicKey> = signers.chain(ledger.grants().map(|(key, _)| key)).collect();
    known.into_iter().find(|key| key.fingerprint() == fingerprint)
}

/// The annulled entries that `key` signed from position `since` on, with their positions.
pub fn annulled_entries(ledger: &Ledger, key: PublicKey, since: u64) -> Vec<(u64, &Entry)> {
    let annulled = (0..).zip(ledger.entries()).filter(|(index, entry)| {
        *index >= since && entry.signer == key && ledger.is_annulled(*index)
    });
    annulled.collect()
}
