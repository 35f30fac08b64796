//! What a volunteer says around a run: that it takes a cell, starts, gives up, or has a name.

use benchproof_objects::Id;
use benchproof_signer::PublicKey;
use serde::{Deserialize, Serialize};

use super::{ClaimId, Contestant};
use crate::Label;

/// Takes one cell for a time. It is logged before the run, so that an abandoned run shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    pub benchmark: Label,
    pub task: Label,
    pub contestant: Contestant,
    /// Set by a gateway. It makes the claim, and the submission that answers it, relayed.
    pub relayed_for: Option<Account>,
}

/// The run of a claim begins, or resumes. The claim then lasts until the run's time limit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Start {
    pub claim: ClaimId,
    /// Of two workers that both mean to make the next start, only one is admitted.
    pub earlier_starts: u32,
}

/// Gives a claim's cell back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    pub claim: ClaimId,
}

/// What a volunteer is called. The latest one stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    pub nickname: Option<Label>,
    pub github: Option<Label>,
    pub relayed_for: Option<Account>,
}

/// Someone who has no key, and for whom a gateway signs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Account(pub Id);

impl Account {
    /// What stands for the account wherever a volunteer's key would. It is a hash, so a gateway
    /// cannot choose an account that passes for someone's real key.
    pub fn volunteer(self) -> PublicKey {
        let hash = Id::of(format!("benchproof account {}", self.0).as_bytes());
        PublicKey::from_bytes(*hash.as_bytes())
    }
}
