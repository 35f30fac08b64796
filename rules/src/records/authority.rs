//! Who may say what, and under which rules.

use std::collections::BTreeSet;

use benchproof_signer::PublicKey;
use serde::{Deserialize, Serialize};

use super::{display_as_stored, is_default};
use crate::Label;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Operator,
    Grader,
    Reviewer,
    Volunteer,
    /// Lets a volunteer's key speak for accounts that have no key.
    Gateway,
}

display_as_stored!(Role);

impl Role {
    pub const ALL: [Self; 5] =
        [Self::Operator, Self::Grader, Self::Reviewer, Self::Volunteer, Self::Gateway];
}

/// A log's first entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Charter {
    pub rules: u32,
    pub grants: Vec<Grant>,
    /// Kept offline. It may grant and revoke, do nothing else, and cannot be revoked.
    pub recovery_key: Option<PublicKey>,
    /// Whether a key may volunteer without a grant.
    pub open_enrolment: bool,
    /// The last checkpoint of the log that this one succeeds.
    pub predecessor: Option<String>,
}

/// Granting `volunteer` vouches for a key, or for a gateway's account.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    pub key: PublicKey,
    pub roles: BTreeSet<Role>,
}

/// Revoking `volunteer` bans a key, even where enrolment is open.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Revoke {
    pub key: PublicKey,
    pub roles: BTreeSet<Role>,
    /// Annuls what the key signed in these roles from this position on.
    pub since: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: Option<Label>,
}

/// Puts a later version of the rules in force, from the next entry on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    pub rules: u32,
}

/// Says whether a key, or a gateway's account, may volunteer without a grant from now on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Enrolment {
    pub open: bool,
}
