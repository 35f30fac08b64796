//! What the log says about keys.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use benchproof_archive::{Archive, ArchiveError};
use benchproof_objects::Source;
use benchproof_rules::records::{Body, Kind, Role};
use benchproof_rules::{Entry, Label, Ledger};
use benchproof_signer::PublicKey;
use serde::{Serialize, Serializer};

use crate::error::Error;

type Result<T, E = ArchiveError> = std::result::Result<T, E>;

/// As much of a fingerprint as tables show: `SHA256:` and eight characters.
const SHORT_FINGERPRINT: usize = 15;

/// A key, or a gateway's account, as people know it.
#[derive(Clone, Serialize)]
pub struct Named {
    #[serde(rename = "fingerprint", serialize_with = "as_fingerprint")]
    pub key: PublicKey,
    pub nickname: Option<Label>,
}

fn as_fingerprint<S: Serializer>(key: &PublicKey, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(key)
}

impl Named {
    pub fn of(ledger: &Ledger, key: PublicKey) -> Self {
        Self { key, nickname: ledger.nickname(key).cloned() }
    }
}

/// With `{:#}`, the fingerprint is whole.
impl fmt::Display for Named {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fingerprint = self.key.fingerprint();
        if !f.alternate() {
            fingerprint.truncate(SHORT_FINGERPRINT);
        }
        match &self.nickname {
            Some(nickname) => write!(f, "{nickname} ({fingerprint})"),
            None => f.write_str(&fingerprint),
        }
    }
}

/// The revocation or the finding of cheating that bans a volunteer.
#[derive(Clone, Serialize)]
pub struct Ban {
    pub index: u64,
    pub cheating: bool,
    pub reason: Option<String>,
}

impl Ban {
    pub fn of(archive: &Archive, key: PublicKey) -> Result<Option<Self>> {
        let Some(index) = archive.ledger().ban(key) else { return Ok(None) };
        let cheating = archive.ledger().entry(index).is_some_and(|it| it.kind == Kind::Review);
        Ok(Some(Self { index, cheating, reason: reason_of(archive, index)? }))
    }
}

impl fmt::Display for Ban {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = if self.cheating { " for cheating" } else { "" };
        write!(f, "banned{cause} (entry {})", self.index)?;
        self.reason.iter().try_for_each(|reason| write!(f, ": {reason}"))
    }
}

/// What a review or a revocation gives as its reason, unless that has been removed.
pub fn reason_of(archive: &Archive, index: u64) -> Result<Option<String>> {
    let reason = match archive.entry(index)?.record.body {
        Body::Revoke(revoke) => revoke.reason.map(|reason| reason.to_string()),
        Body::Review(review) if !archive.ledger().removed().contains(&review.reason.id()) => {
            let bytes = archive.store().blob(review.reason).ok();
            bytes.map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned())
        }
        _ => None,
    };
    Ok(reason.filter(|reason| !reason.is_empty()))
}

#[derive(Serialize)]
pub struct Banned {
    #[serde(flatten)]
    pub volunteer: Named,
    pub ban: Ban,
}

/// In the order of their bans.
pub fn banned(archive: &Archive) -> Result<Vec<Banned>> {
    let mut all = Vec::new();
    for key in archive.ledger().banned() {
        let listed = |ban| Banned { volunteer: Named::of(archive.ledger(), key), ban };
        all.extend(Ban::of(archive, key)?.map(listed));
    }
    all.sort_by_key(|it| it.ban.index);
    Ok(all)
}

#[derive(Serialize)]
pub struct KeyRoles {
    public_key: String,
    #[serde(flatten)]
    pub holder: Named,
    pub roles: BTreeSet<Role>,
    pub ban: Option<Ban>,
}

/// Each key that has been granted a role, or is banned.
pub fn roles_by_key(archive: &Archive) -> Result<Vec<KeyRoles>> {
    let ledger = archive.ledger();
    let mut holders: BTreeMap<_, (BTreeSet<_>, _)> = BTreeMap::new();
    for (key, role) in ledger.grants().filter(|(key, role)| ledger.holds(*key, *role)) {
        holders.entry(key).or_default().0.insert(role);
    }
    for Banned { volunteer, ban } in banned(archive)? {
        holders.entry(volunteer.key).or_default().1 = Some(ban);
    }
    let listed = |(key, (roles, ban)): (PublicKey, _)| KeyRoles {
        public_key: key.to_openssh(),
        holder: Named::of(ledger, key),
        roles,
        ban,
    };
    Ok(holders.into_iter().map(listed).collect())
}

/// Those that have signed, were granted a role or had one revoked, and gateways' accounts.
fn known_keys(archive: &Archive) -> Result<BTreeSet<PublicKey>> {
    let ledger = archive.ledger();
    let mut known: BTreeSet<_> = ledger.grants().map(|(key, _)| key).collect();
    known.extend(ledger.claims().iter().map(|claim| claim.volunteer));
    for (index, entry) in (0..).zip(ledger.entries().iter()) {
        known.insert(entry.signer);
        let may_relay = entry.kind == Kind::Profile && ledger.holds(entry.signer, Role::Gateway);
        if may_relay || entry.kind == Kind::Revoke {
            known.extend(match archive.entry(index)?.record.body {
                Body::Revoke(revoke) => Some(revoke.key),
                Body::Profile(profile) => profile.relayed_for.map(|account| account.volunteer()),
                _ => None,
            });
        }
    }
    Ok(known)
}

/// By its whole fingerprint, or as much of it as tables show.
pub fn key_with_fingerprint(archive: &Archive, start: &str) -> Result<PublicKey, Error> {
    if start.len() < SHORT_FINGERPRINT {
        return Err(Error::ShortFingerprint(start.to_owned()));
    }
    let mut known = known_keys(archive)?;
    known.retain(|key| key.fingerprint().starts_with(start));
    match Vec::from_iter(known)[..] {
        [] => Err(Error::UnknownFingerprint(start.to_owned())),
        [key] => Ok(key),
        [one, other, ..] => Err(Error::AmbiguousFingerprint([one, other])),
    }
}

/// The annulled entries that `key` signed from position `since` on, with their positions.
pub fn annulled_entries(ledger: &Ledger, key: PublicKey, since: u64) -> Vec<(u64, &Entry)> {
    let annulled = (0..).zip(ledger.entries().iter()).filter(|(index, entry)| {
        *index >= since && entry.signer == key && ledger.is_annulled(*index)
    });
    annulled.collect()
}
