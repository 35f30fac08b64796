//! Which keys hold which roles.

use std::collections::{BTreeMap, BTreeSet};

use benchproof_signer::PublicKey;
use serde::{Deserialize, Serialize};

use crate::ledger::admit::{NewEntry, role_for};
use crate::ledger::history::{Annulled, History};
use crate::ledger::refusal::require;
use crate::records::{Charter, Grant, Kind, Revoke, Role};
use crate::{Ledger, Refusal, RulesVersion};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Roster {
    /// Each time that a key was granted a role (true), or had it revoked (false).
    changes: BTreeMap<(PublicKey, Role), History<bool>>,
    /// The revocations that reach back, by position.
    #[serde(with = "super::snapshot::as_json")]
    reaching_back: BTreeMap<u64, Revoke>,
    recovery_key: Option<PublicKey>,
    /// Whether it is open.
    pub(crate) enrolment: History<bool>,
    /// The positions of the grants that were signed in the role of reviewer.
    vouchings: BTreeSet<u64>,
}

/// The roster and the annulled entries, as they are after a revocation.
pub(crate) struct CheckedRevoke {
    pub(crate) roster: Roster,
    pub(crate) annulled: Annulled,
}

impl Roster {
    pub(crate) fn found(&mut self, charter: &Charter) {
        self.recovery_key = charter.recovery_key;
        self.enrolment.push(0, charter.open_enrolment);
        for grant in &charter.grants {
            self.set(0, grant.key, &grant.roles, true);
        }
    }

    pub(crate) fn grant(&mut self, index: u64, grant: &Grant, by_reviewer: bool) {
        self.set(index, grant.key, &grant.roles, true);
        self.vouchings.extend(by_reviewer.then_some(index));
    }

    pub(crate) fn set(&mut self, index: u64, key: PublicKey, roles: &BTreeSet<Role>, held: bool) {
        for role in roles {
            self.changes.entry((key, *role)).or_default().push(index, held);
        }
    }

    fn granted(&self, annulled: &Annulled) -> impl Iterator<Item = (PublicKey, Role)> {
        let held = self.changes.iter().filter(|(_, held)| held.current(annulled) == Some(&true));
        held.map(|(key_and_role, _)| *key_and_role)
    }
}

impl Ledger {
    /// While enrolment is open, any key that is not banned holds `volunteer`.
    pub fn holds(&self, key: PublicKey, role: Role) -> bool {
        let granted = self.role_changes(key, role).next_back().map(|(_, granted)| granted);
        match role {
            Role::Volunteer => {
                granted.unwrap_or_else(|| self.is_enrolment_open()) && !self.is_banned(key)
            }
            _ => granted == Some(true),
        }
    }

    pub fn is_enrolment_open(&self) -> bool {
        self.roster.enrolment.current(&self.annulled) == Some(&true)
    }

    pub fn is_banned(&self, key: PublicKey) -> bool {
        self.ban(key).is_some()
    }

    /// The position of the revocation or review that bans a volunteer. A later grant lifts it.
    pub fn ban(&self, key: PublicKey) -> Option<u64> {
        let found = self.found_cheating(key);
        match self.role_changes(key, Role::Volunteer).next_back() {
            Some((revoked, false)) => Some(revoked),
            Some((granted, true)) => found.filter(|review| *review > granted),
            None => found,
        }
    }

    pub fn banned(&self) -> BTreeSet<PublicKey> {
        let keys = self.roster.changes.keys().map(|(key, _)| key);
        keys.chain(self.reviews.accused.keys()).copied().filter(|it| self.is_banned(*it)).collect()
    }

    /// Every role that has been granted and not revoked.
    pub fn grants(&self) -> impl Iterator<Item = (PublicKey, Role)> {
        self.roster.granted(&self.annulled)
    }

    /// Each grant (true) and revocation (false) that stands, oldest first, with its position.
    pub fn role_changes(
        &self,
        key: PublicKey,
        role: Role,
    ) -> impl DoubleEndedIterator<Item = (u64, bool)> {
        let changes = self.roster.changes.get(&(key, role)).into_iter();
        changes.flat_map(|it| it.standing(&self.annulled)).map(|(at, granted)| (at, *granted))
    }

    /// Whether `key` may sign any record of this kind now.
    pub fn check_signer(&self, kind: Kind, key: PublicKey) -> Result<(), Refusal> {
        let role = role_for(kind);
        let has_other_right = || match kind {
            Kind::Charter => true,
            Kind::Grant | Kind::Revoke if self.roster.recovery_key == Some(key) => true,
            _ if !self.rules().has_probation() => false,
            Kind::Grant => self.holds(key, Role::Reviewer),
            // Closing enrolment must not waste a run that is under way.
            Kind::Start | Kind::Release | Kind::Submission => {
                !self.is_banned(key) && self.claims_of(key).next().is_some()
            }
            _ => false,
        };
        if self.holds(key, role) || has_other_right() {
            Ok(())
        } else if role == Role::Volunteer && self.is_banned(key) {
            Err(Refusal::Banned(key))
        } else {
            Err(Refusal::MissingRole { kind, role, key })
        }
    }

    pub(crate) fn check_charter(
        &self,
        at: NewEntry,
        charter: &Charter,
    ) -> Result<RulesVersion, Refusal> {
        let operates =
            |grant: &Grant| grant.key == at.signer && grant.roles.contains(&Role::Operator);
        require(charter.grants.iter().any(operates), Refusal::FounderNotOperator)?;
        let recovers = |grant: &Grant| Some(grant.key) == charter.recovery_key;
        require(!charter.grants.iter().any(recovers), Refusal::RecoveryKeyGranted)?;
        self.check_rules(charter.rules)
    }

    /// Returns whether its signer acts as a reviewer.
    pub(crate) fn check_grant(&self, at: NewEntry, grant: &Grant) -> Result<bool, Refusal> {
        require(!grant.roles.is_empty(), Refusal::NoRole)?;
        require(Some(grant.key) != self.roster.recovery_key, Refusal::RecoveryKeyGranted)?;
        if self.holds(at.signer, Role::Operator) || self.roster.recovery_key == Some(at.signer) {
            return Ok(false);
        }
        require(grant.roles == [Role::Volunteer].into(), Refusal::ReviewerGrantsMore)?;
        match self.role_changes(grant.key, Role::Volunteer).next_back() {
            Some((_, false)) => Err(Refusal::OperatorsBan(grant.key)),
            _ => Ok(true),
        }
    }

    pub(crate) fn check_revoke(
        &self,
        at: NewEntry,
        revoke: &Revoke,
    ) -> Result<CheckedRevoke, Refusal> {
        require(!revoke.roles.is_empty(), Refusal::NoRole)?;
        require(Some(revoke.key) != self.roster.recovery_key, Refusal::RecoveryKeyRevoked)?;
        let in_range = revoke.since.is_none_or(|since| (1..=at.index).contains(&since));
        require(in_range, Refusal::SinceOutOfRange)?;

        let mut roster = self.roster.clone();
        roster.set(at.index, revoke.key, &revoke.roles, false);
        if revoke.since.is_some() {
            roster.reaching_back.insert(at.index, revoke.clone());
        }
        let annulled = self.annulled_by(&roster.reaching_back);
        let has_operator = roster.granted(&annulled).any(|(_, role)| role == Role::Operator);
        if !has_operator && roster.recovery_key.is_none() {
            return Err(Refusal::LastOperator);
        }
        Ok(CheckedRevoke { roster, annulled })
    }

    /// The entries that `revocations` annul. It takes the newest first, since a revocation that is
    /// itself annulled, such as one by a stolen key, annuls nothing.
    fn annulled_by(&self, revocations: &BTreeMap<u64, Revoke>) -> Annulled {
        let mut annulled = Annulled::new();
        for (position, revoke) in revocations.iter().rev() {
            if annulled.contains(position) {
                continue;
            }
            annulled.extend((revoke.since.unwrap_or(*position)..*position).filter(|index| {
                self.entry(*index).is_some_and(|entry| {
                    let is_vouching = self.roster.vouchings.contains(index);
                    let role = if is_vouching { Role::Reviewer } else { role_for(entry.kind) };
                    let relays = role == Role::Volunteer && revoke.roles.contains(&Role::Gateway);
                    entry.signer == revoke.key && (relays || revoke.roles.contains(&role))
                })
            }));
        }
        annulled
    }
}
