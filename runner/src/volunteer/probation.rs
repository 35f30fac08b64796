//! What it means that nobody has vouched for a volunteer yet.

use std::fmt;

use benchproof_archive::hub::HubError;
use benchproof_archive::hub::wire::Volunteer;
use benchproof_rules::{Ledger, PROBATION_CLAIMS, PROBATION_WAITING};
use benchproof_signer::PublicKey;

use super::session::Session;

/// A key that is on probation. A banned key is not: vouching is not what it waits for.
#[derive(Clone, Copy, Debug)]
pub struct Probation(pub PublicKey);

impl Probation {
    pub(super) fn in_log(ledger: &Ledger, key: PublicKey) -> Option<Self> {
        (ledger.is_on_probation(key) && !ledger.is_banned(key)).then_some(Self(key))
    }

    pub(super) fn on_hub(volunteer: &Volunteer, key: PublicKey) -> Option<Self> {
        (volunteer.probation && !volunteer.banned).then_some(Self(key))
    }
}

impl Session {
    pub fn probation(&self, key: PublicKey) -> Result<Option<Probation>, HubError> {
        Ok(Probation::on_hub(&self.hub.volunteer(key)?, key))
    }
}

impl fmt::Display for Probation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = self.0.to_openssh();
        write!(
            f,
            "you are on probation: your runs count, and earn points, only once someone vouches for you
  Until then you hold at most {PROBATION_CLAIMS} cells, and at most {PROBATION_WAITING} runs can wait for a grade.
  A run on hidden tests gets no grade, and a hub takes no run that `go` has not claimed.
  To be vouched for, send the operator this command:
    benchproof key grant '{key}' --role volunteer"
        )
    }
}
