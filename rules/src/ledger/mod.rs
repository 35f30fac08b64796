//! What a log says so far, and what may enter it next.

pub(crate) mod admit;
pub(crate) mod catalogue;
pub(crate) mod catch_up;
pub(crate) mod cells;
pub(crate) mod claims;
pub(crate) mod cost;
pub(crate) mod disclosure;
pub(crate) mod freezing;
pub(crate) mod grades;
pub(crate) mod hiding;
pub(crate) mod history;
pub(crate) mod imports;
pub(crate) mod points;
pub(crate) mod probation;
pub(crate) mod profiles;
pub(crate) mod quarantine;
pub(crate) mod refusal;
pub(crate) mod reviews;
pub(crate) mod roster;
pub(crate) mod snapshot;
pub(crate) mod standing;
pub(crate) mod submissions;

use std::collections::HashMap;

use benchproof_objects::Id;
use benchproof_signer::PublicKey;
use serde::{Deserialize, Serialize};

use crate::RulesVersion;
use crate::ledger::catalogue::Catalogue;
use crate::ledger::cells::Cells;
use crate::ledger::claims::Claims;
use crate::ledger::cost::PriceBook;
use crate::ledger::disclosure::Disclosure;
use crate::ledger::grades::Grades;
use crate::ledger::history::{Annulled, History};
use crate::ledger::imports::LoggedImport;
use crate::ledger::points::Points;
use crate::ledger::profiles::Profiles;
use crate::ledger::quarantine::Quarantines;
use crate::ledger::reviews::Reviews;
use crate::ledger::roster::Roster;
use crate::ledger::submissions::Submissions;
use crate::records::{Kind, Policy};

/// What a log says, so far. It changes only through [`Ledger::admit`].
///
/// Its hash maps serve look-ups and are never iterated, so no result depends on their order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    pub(crate) origin: String,
    /// Each version that has been in force, with the first position that it governs. Annulling
    /// an entry does not change it, since later entries were admitted under it.
    pub(crate) rules: Vec<(u64, RulesVersion)>,
    pub(crate) entries: Vec<Entry>,
    #[serde(skip)]
    pub(crate) positions: HashMap<Id, u64>,
    pub(crate) annulled: Annulled,
    pub(crate) roster: Roster,
    pub(crate) catalogue: Catalogue,
    pub(crate) quarantines: Quarantines,
    #[serde(with = "snapshot::as_json")]
    pub(crate) policies: History<Policy>,
    pub(crate) prices: PriceBook,
    pub(crate) imports: Vec<LoggedImport>,
    pub(crate) submissions: Submissions,
    pub(crate) claims: Claims,
    pub(crate) cells: Cells,
    pub(crate) profiles: Profiles,
    pub(crate) points: Points,
    #[serde(skip)]
    pub(crate) grades: Grades,
    pub(crate) reviews: Reviews,
    pub(crate) disclosure: Disclosure,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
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
    pub fn position(&self, record: impl Into<Id>) -> Option<u64> {
        self.positions.get(&record.into()).copied()
    }

    /// The rules that govern the entry at `index`.
    pub fn rules_at(&self, index: u64) -> RulesVersion {
        let governing = self.rules.iter().rfind(|(first, _)| *first <= index);
        governing.map_or(RulesVersion::V1, |(_, version)| *version)
    }

    /// The rules that govern the next entry.
    pub fn rules(&self) -> RulesVersion {
        self.rules_at(self.size())
    }

    /// Whether a revocation has reached back to the entry at `index`.
    pub fn is_annulled(&self, index: u64) -> bool {
        self.annulled.contains(&index)
    }

    /// The position of the policy in force, unless that is the default.
    pub fn policy_entry(&self) -> Option<u64> {
        self.policies.standing(&self.annulled).next_back().map(|(index, _)| index)
    }

    /// The policy in force.
    pub fn policy(&self) -> Policy {
        self.policies.current(&self.annulled).cloned().unwrap_or_default()
    }
}
