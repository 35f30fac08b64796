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

use benchproof_objects::{Id, Lookup, Paged};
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
/// What grows with the log is in pages, which clones share. So a clone is cheap.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    pub(crate) origin: String,
    /// Each version that has been in force, with the first position that it governs. Annulling
    /// an entry does not change it, since later entries were admitted under it.
    pub(crate) rules: Vec<(u64, RulesVersion)>,
    pub(crate) entries: Paged<Entry>,
    pub(crate) positions: Lookup,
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
    /// For a submission or a claim: its place among those of its kind.
    pub(crate) number: u32,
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

    pub fn entries(&self) -> &Paged<Entry> {
        &self.entries
    }

    pub fn entry(&self, index: u64) -> Option<&Entry> {
        self.entries.get(usize::try_from(index).ok()?)
    }

    /// Where a record is in the log.
    pub fn position(&self, record: impl Into<Id>) -> Option<u64> {
        let id = record.into();
        self.positions.candidates(id).find(|at| self.entries[*at].id == id).map(|at| at as u64)
    }

    /// The place of the entry at `index` among those of its kind, if that is `kind`.
    pub(crate) fn number_as(&self, kind: Kind, index: u64) -> Option<usize> {
        self.entry(index).filter(|entry| entry.kind == kind).map(|entry| entry.number as usize)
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
