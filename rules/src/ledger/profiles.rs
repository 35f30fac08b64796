//! Who a volunteer is, and what it is called.

use std::collections::BTreeMap;

use benchproof_signer::PublicKey;
use serde::{Deserialize, Serialize};

use crate::ledger::admit::NewEntry;
use crate::ledger::history::History;
use crate::ledger::refusal::require;
use crate::records::{Profile, Role};
use crate::{Ledger, Refusal};

const MAX_NICKNAME_CHARS: usize = 32;
const MAX_GITHUB_BYTES: usize = 39;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Profiles {
    by_volunteer: BTreeMap<PublicKey, History<Profile>>,
    /// Who first took each nickname, in lower case. It stays theirs after a rename, so that
    /// nobody inherits another's reputation.
    nicknames: BTreeMap<String, PublicKey>,
}

impl Ledger {
    pub fn profile(&self, volunteer: PublicKey) -> Option<&Profile> {
        self.profiles.by_volunteer.get(&volunteer)?.current(&self.annulled)
    }

    /// Only a gateway speaks for another, and never for one who is banned.
    pub(crate) fn check_volunteer(
        &self,
        signer: PublicKey,
        volunteer: PublicKey,
    ) -> Result<(), Refusal> {
        if signer != volunteer && !self.holds(signer, Role::Gateway) {
            Err(Refusal::NotAGateway(signer))
        } else if self.is_banned(volunteer) {
            Err(Refusal::Banned(volunteer))
        } else {
            Ok(())
        }
    }

    /// Returns whose profile it is.
    pub(crate) fn check_profile(
        &self,
        at: NewEntry,
        profile: &Profile,
    ) -> Result<PublicKey, Refusal> {
        let volunteer = profile.relayed_for.map_or(at.signer, |account| account.volunteer());
        self.check_volunteer(at.signer, volunteer)?;
        let is_login = |name: &str| {
            name.len() <= MAX_GITHUB_BYTES
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        require(profile.github.as_deref().is_none_or(is_login), Refusal::BadGithubName)?;
        if let Some(nickname) = &profile.nickname {
            let fits = nickname.chars().count() <= MAX_NICKNAME_CHARS;
            require(fits, Refusal::LongNickname)?;
            let owner = self.profiles.nicknames.get(&nickname.to_ascii_lowercase());
            if owner.is_some_and(|owner| *owner != volunteer) {
                return Err(Refusal::NicknameTaken(nickname.clone()));
            }
        }
        Ok(volunteer)
    }

    pub(crate) fn apply_profile(&mut self, at: NewEntry, volunteer: PublicKey, profile: &Profile) {
        if let Some(nickname) = &profile.nickname {
            self.profiles.nicknames.insert(nickname.to_ascii_lowercase(), volunteer);
        }
        self.profiles.by_volunteer.entry(volunteer).or_default().push(at.index, profile.clone());
    }
}
