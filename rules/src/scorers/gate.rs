//! The pixel gate's verdict, applied to a reward.

use benchproof_objects::Files;

use super::Scoring;
use crate::Fraction;
use crate::gate::{self, VERDICT_FILE};
use crate::records::{Cause, Fault};

/// Any violation makes the reward 0. Otherwise it is what `own_tests` gives.
pub(super) fn gated(output: &Files, own_tests: impl FnOnce() -> Scoring) -> Scoring {
    let text = output.file(VERDICT_FILE).map_or(&[][..], |text| text);
    let gate: gate::Verdict = match serde_json::from_slice(text) {
        Ok(gate) => gate,
        Err(error) => return Scoring::error(Fault::NoReward, format!("{VERDICT_FILE}: {error}")),
    };
    let mut scoring = match gate.passes() {
        true => own_tests(),
        false => Scoring::scored(Fraction::zero(), Some(Cause::GateViolation), None),
    };
    scoring.reason = format!("{gate}{}", scoring.reason).trim_end().to_owned();
    scoring
}
