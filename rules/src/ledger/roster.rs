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
    reaching_back: BTreeMap<u64, Revoke>,
    recovery_key: Option<PublicKey>,
    open_enrolment: bool,
}

/// The roster and the annulled entries, as they are after a revocation.
pub(crate) struct CheckedRevoke {
    pub(crate) roster: Roster,
    pub(crate) annulled: Annulled,
}

impl Roster {
    pub(crate) fn found(&mut self, charter: &Charter) {
        self.recovery_key = charter.recovery_key;
        self.open_enrolment = charter.open_enrolment;
        for grant in &charter.grants {
            self.set(0, grant.key, &grant.roles, true);
        }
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
    pub fn holds(&self, key: PublicKey, role: Role) -> bool {
        self.latest_change(key, role)
            .unwrap_or(role == Role::Volunteer && self.roster.open_enrolment)
    }

    pub fn is_banned(&self, key: PublicKey) -> bool {
        self.latest_change(key, Role::Volunteer) == Some(false)
    }

    /// Every role that has been granted and not revoked.
    pub fn grants(&self) -> impl Iterator<Item = (PublicKey, Role)> {
        self.roster.granted(&self.annulled)
    }

    fn latest_change(&self, key: PublicKey, role: Role) -> Option<bool> {
        self.roster.changes.get(&(key, role))?.current(&self.annulled).copied()
    }

    /// Whether `key` may sign a record of this kind now.
    pub fn check_signer(&self, kind: Kind, key: PublicKey) -> Result<(), Refusal> {
        let role = role_for(kind);
        let recovers =
            matches!(kind, Kind::Grant | Kind::Revoke) && self.roster.recovery_key == Some(key);
        if kind == Kind::Charter || recovers || self.holds(key, role) {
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

    pub(crate) fn check_grant(&self, grant: &Grant) -> Result<(), Refusal> {
        require(!grant.roles.is_empty(), Refusal::NoRole)?;
        require(Some(grant.key) != self.roster.recovery_key, Refusal::RecoveryKeyGranted)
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
                    let role = role_for(entry.kind);
                    let relays = role == Role::Volunteer && revoke.roles.contains(&Role::Gateway);
                    entry.signer == revoke.key && (relays || revoke.roles.contains(&role))
                })
            }));
        }
        annulled
    }
}
