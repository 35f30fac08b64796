//! The pixel gate's verdict, applied to a reward.

use benchproof_objects::Files;

use super::Verdict;
use crate::Fraction;
use crate::gate::{
    VERDICT_FILE, {self},
};
use crate::records::{Cause, Fault};

/// Any violation makes the reward 0. Otherwise it is what `own_tests` gives.
pub(super) fn gated(output: &Files, own_tests: impl FnOnce() -> Verdict) -> Verdict {
    let text = output.file(VERDICT_FILE).map_or(&[][..], |text| text);
    let gate: gate::Verdict = match serde_json::from_slice(text) {
        Ok(gate) => gate,
        Err(error) => return Verdict::error(Fault::NoReward, format!("{VERDICT_FILE}: {error}")),
    };
    let mut verdict = match gate.passes() {
        true => own_tests(),
        false => Verdict::scored(Fraction::zero(), Some(Cause::GateViolation), None),
    };
    verdict.reason = format!("{gate}{}", verdict.reason).trim_end().to_owned();
    verdict
}
