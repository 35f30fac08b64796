//! What pages share. Each part is worked out when it is first needed.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use benchproof_archive::Archive;
use benchproof_rules::Tally;
use benchproof_rules::records::{Body, Import, Kind, Policy, Tier};

use crate::Result;

pub(crate) struct Cache<'a> {
    pub(crate) archive: &'a Archive,
    tallies: [OnceLock<Tally<'a>>; 2],
    imports: Mutex<BTreeMap<u64, Arc<Import>>>,
}

impl<'a> Cache<'a> {
    pub(crate) fn new(archive: &'a Archive) -> Self {
        Self { archive, tallies: Default::default(), imports: Mutex::default() }
    }

    /// Under the policy in force, whichever tier that names.
    pub(crate) fn tally(&self, tier: Tier) -> &Tally<'a> {
        let ledger = self.archive.ledger();
        self.tallies[usize::from(tier == Tier::Reported)]
            .get_or_init(|| ledger.tally(&Policy { tier, ..ledger.policy() }))
    }

    /// `None` unless that entry is an import. Each is read once, since it can be large.
    pub(crate) fn import(&self, index: u64) -> Result<Option<Arc<Import>>> {
        if self.archive.ledger().entry(index).is_none_or(|entry| entry.kind != Kind::Import) {
            return Ok(None);
        }
        let mut imports = self.imports.lock().unwrap_or_else(PoisonError::into_inner);
        if !imports.contains_key(&index)
            && let Body::Import(import) = self.archive.entry(index)?.record.body
        {
            imports.insert(index, import.into());
        }
        Ok(imports.get(&index).cloned())
    }
}
