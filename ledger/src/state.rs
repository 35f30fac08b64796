use std::collections::HashMap;

use benchproof_evidence::records::{Kind, Policy};
use benchproof_signer::PublicKey;
use benchproof_store::Id;
use serde::{Deserialize, Serialize};

use crate::attempts::Attempts;
use crate::catalogue::Catalogue;
use crate::cells::Cells;
use crate::cost::PriceBook;
use crate::disclosure::Disclosure;
use crate::grades::Grades;
use crate::history::{Annulled, History};
use crate::imports::Imported;
use crate::leases::Leases;
use crate::points::Book;
use crate::profiles::Profiles;
use crate::quarantine::Quarantines;
use crate::reviews::Reviews;
use crate::roster::Roster;

/// What a log says, so far. It changes only through [`Ledger::admit`].
///
/// Its hash maps serve look-ups and are never iterated, so no result depends on their order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    pub(crate) origin: String,
    pub(crate) rules: u32,
    pub(crate) entries: Vec<Entry>,
    #[serde(skip)]
    pub(crate) positions: HashMap<Id, u64>,
    pub(crate) annulled: Annulled,
    pub(crate) roster: Roster,
    pub(crate) catalogue: Catalogue,
    pub(crate) quarantines: Quarantines,
    pub(crate) policies: History<Policy>,
    pub(crate) prices: PriceBook,
    pub(crate) imports: Vec<Imported>,
    pub(crate) attempts: Attempts,
    pub(crate) leases: Leases,
    pub(crate) cells: Cells,
    pub(crate) profiles: Profiles,
    pub(crate) book: Book,
    pub(crate) grades: Grades,
    pub(crate) reviews: Reviews,
    pub(crate) disclosure: Disclosure,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub kind: Kind,
    /// The record's id.
    pub id: Id,
    pub signer: PublicKey,
    pub time: u64,
}

impl Ledger {
    /// The ledger of the log `origin`, before its charter.
    pub fn new(origin: &str) -> Self {
        Self { origin: origin.to_owned(), ..Self::default() }
    }

    pub fn origin(&self) -> &str {
        &self.origin
    }

    pub fn size(&self) -> u64 {
        self.entries.len() as u64
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn entry(&self, index: u64) -> Option<&Entry> {
        self.entries.get(usize::try_from(index).ok()?)
    }

    /// Where a record is in the log.
    pub fn position(&self, record: Id) -> Option<u64> {
        self.positions.get(&record).copied()
    }

    pub fn is_annulled(&self, index: u64) -> bool {
        self.annulled.contains(&index)
    }

    /// The policy in force.
    pub fn policy(&self) -> Policy {
        self.policies.current(&self.annulled).cloned().unwrap_or_default()
    }
}
