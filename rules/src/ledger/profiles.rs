//! Who a volunteer is, and what it is called.

use std::collections::BTreeMap;

use benchproof_signer::PublicKey;
use serde::{Deserialize, Serialize};

use super::admit::NewEntry;
use super::history::History;
use super::refusal::require;
use crate::records::{Profile, Role};
use crate::{Label, Ledger, Refusal};

const MAX_NICKNAME_CHARS: usize = 32;
const MAX_GITHUB_BYTES: usize = 39;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Profiles {
    by_volunteer: BTreeMap<PublicKey, History<Profile>>,
    /// By [`skeleton`].
    holders: BTreeMap<String, Vec<Holder>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Holder {
    volunteer: PublicKey,
    nickname: Label,
    /// It stays theirs after a rename, so that nobody inherits another's reputation. One that is
    /// taken on probation does not, or free keys could hoard them all.
    for_good: bool,
}

/// What nicknames that look alike have in common. It uses no Unicode tables, which change.
fn skeleton(nickname: &str) -> String {
    let kept = nickname
        .chars()
        .filter(|c| !c.is_ascii() || c.is_ascii_alphanumeric() || "!|".contains(*c));
    let folded = kept.map(|c| match c.to_ascii_lowercase() {
        '0' => 'o',
        '1' | 'i' | '!' | '|' => 'l',
        '5' => 's',
        other => other,
    });
    folded.collect::<String>().replace("rn", "m").replace("vv", "w")
}

/// ASCII, kana, the common Han ideographs and Hangul. Other scripts have twins of ASCII letters.
fn is_plain(c: char) -> bool {
    matches!(c, ' '..='~' | '\u{3041}'..='\u{30ff}' | '\u{4e00}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}')
}

impl Ledger {
    /// Its latest profile. Ask [`Self::nickname`] for the name, which it may have lost since.
    pub fn profile(&self, volunteer: PublicKey) -> Option<&Profile> {
        self.profiles.by_volunteer.get(&volunteer)?.current(&self.annulled)
    }

    /// `None` also if it took the name on probation, and a vouched volunteer has taken it since.
    pub fn nickname(&self, volunteer: PublicKey) -> Option<&Label> {
        let nickname = self.profile(volunteer)?.nickname.as_ref()?;
        self.holders_of(nickname).any(|it| it.volunteer == volunteer).then_some(nickname)
    }

    /// Who is called so now, in any ASCII case.
    pub fn volunteer_called(&self, nickname: &str) -> Option<PublicKey> {
        let is_called = |key: &PublicKey| {
            self.nickname(*key).is_some_and(|it| it.eq_ignore_ascii_case(nickname))
        };
        self.holders_of(nickname).map(|holder| holder.volunteer).find(is_called)
    }

    fn holders_of(&self, nickname: &str) -> impl Iterator<Item = &Holder> + use<'_> {
        self.profiles.holders.get(&skeleton(nickname)).into_iter().flatten()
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

    /// Likewise, for a record that begins something. A gateway is no way around closed enrolment.
    pub(crate) fn check_enrolled(
        &self,
        signer: PublicKey,
        volunteer: PublicKey,
    ) -> Result<(), Refusal> {
        self.check_volunteer(signer, volunteer)?;
        let is_enrolled = !self.rules().has_probation() || self.holds(volunteer, Role::Volunteer);
        require(is_enrolled, Refusal::EnrolmentClosed)
    }

    /// Returns whose profile it is.
    pub(crate) fn check_profile(
        &self,
        at: NewEntry,
        profile: &Profile,
    ) -> Result<PublicKey, Refusal> {
        let volunteer = profile.relayed_for.map_or(at.signer, |account| account.volunteer());
        self.check_enrolled(at.signer, volunteer)?;
        let is_login = |name: &str| {
            name.len() <= MAX_GITHUB_BYTES
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        require(profile.github.as_deref().is_none_or(is_login), Refusal::BadGithubName)?;
        if let Some(nickname) = &profile.nickname {
            require(nickname.chars().count() <= MAX_NICKNAME_CHARS, Refusal::LongNickname)?;
            self.check_nickname(volunteer, nickname)?;
        }
        Ok(volunteer)
    }

    fn check_nickname(&self, volunteer: PublicKey, nickname: &Label) -> Result<(), Refusal> {
        let is_same = |holder: &Holder| holder.nickname.eq_ignore_ascii_case(nickname);
        if self.holders_of(nickname).any(|it| it.volunteer == volunteer && is_same(it)) {
            return Ok(());
        }
        let on_probation = self.is_on_probation(volunteer);
        require(!on_probation || nickname.chars().all(is_plain), Refusal::NicknameScript)?;
        let keeps_it = |holder: &Holder| match self.rules().guards_nicknames() {
            true => holder.for_good || on_probation || !self.is_on_probation(holder.volunteer),
            false => is_same(holder),
        };
        let is_taken =
            self.holders_of(nickname).any(|it| it.volunteer != volunteer && keeps_it(it));
        if is_taken { Err(Refusal::NicknameTaken(nickname.clone())) } else { Ok(()) }
    }

    pub(crate) fn apply_profile(&mut self, at: NewEntry, volunteer: PublicKey, profile: &Profile) {
        let for_good = !self.is_on_probation(volunteer);
        let Profiles { by_volunteer, holders } = &mut self.profiles;
        let history = by_volunteer.entry(volunteer).or_default();
        let last = history
            .current(&Default::default())
            .and_then(|it| it.nickname.as_deref())
            .map(skeleton);
        if let Some(holders) = last.and_then(|last| holders.get_mut(&last)) {
            // One that has been vouched for since keeps the name that it had then.
            holders
                .iter_mut()
                .filter(|it| it.volunteer == volunteer)
                .for_each(|it| it.for_good |= for_good);
            holders.retain(|it| it.volunteer != volunteer || it.for_good);
        }
        if let Some(nickname) = profile.nickname.clone() {
            let holders = holders.entry(skeleton(&nickname)).or_default();
            holders.retain(|it| it.for_good);
            let holder = Holder { volunteer, nickname, for_good };
            if !holders.contains(&holder) {
                holders.push(holder);
            }
        }
        history.push(at.index, profile.clone());
    }
}
