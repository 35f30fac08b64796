//! Whose fault an error is: ours, or the patch's.

use benchproof_objects::Files;
use benchproof_rules::Fraction;
use benchproof_rules::records::{Cause, Fault, Outcome, Score};
use benchproof_sandbox::Sandbox;

use crate::error::{Error, Result};
use crate::{Inputs, Replayed, replay};

const TRIES: usize = 3;

/// Replays until there is a score, three times at most. An error that lasts is the patch's doing
/// if the reference solution passes here: `reference` gives its artifacts, and is called only then.
pub fn judge(
    sandbox: &dyn Sandbox,
    inputs: &Inputs,
    reference: impl FnOnce() -> Option<Files>,
) -> Result<Replayed> {
    let mut replayed = replay_until_scored(sandbox, inputs)?;
    let cause = match replayed.scoring.outcome {
        Outcome::Scored(_) | Outcome::Error(Fault::BadConfig) => return Ok(replayed),
        Outcome::Error(Fault::Timeout) => Cause::Timeout,
        Outcome::Error(Fault::OutOfMemory) => Cause::OutOfMemory,
        Outcome::Error(_) => Cause::BrokeTests,
    };
    let reference = reference().map(|artifacts| Inputs { artifacts, ..inputs.clone() });
    let whose = match reference {
        None => "there is no reference solution to compare with",
        Some(reference) if replay_until_scored(sandbox, &reference)?.passed() => {
            let score = Score { reward: Fraction::zero(), cause: Some(cause), counts: None };
            replayed.scoring.outcome = Outcome::Scored(score);
            "the reference solution passes here"
        }
        Some(_) => "the reference solution does not pass here either",
    };
    replayed.scoring.reason += &format!("\n{TRIES} tries gave no score, and {whose}");
    Ok(replayed)
}

/// A failure of the engine is no evidence about the patch, so it has tries of its own.
fn replay_until_scored(sandbox: &dyn Sandbox, inputs: &Inputs) -> Result<Replayed> {
    let (mut errors, mut engine_failures) = (0, 0);
    loop {
        match replay(sandbox, inputs) {
            Ok(replayed) => {
                errors += 1;
                if replayed.scoring.outcome.score().is_some() || errors == TRIES {
                    return Ok(replayed);
                }
            }
            Err(error) => {
                engine_failures += 1;
                let passing =
                    matches!(error, Error::Sandbox(benchproof_sandbox::Error::Environment { .. }));
                if !passing || engine_failures == TRIES {
                    return Err(error);
                }
            }
        }
    }
}
