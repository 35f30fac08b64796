//! Whose fault an error is: ours, or the patch's.

use benchproof_formats::Contents;
use benchproof_rules::Fraction;
use benchproof_rules::records::{Cause, Fault, Outcome, REPORTS_FOLDER, Score};
use benchproof_rules::reports::StatedReward;
use benchproof_sandbox::Sandbox;

use crate::error::{Error, Result};
use crate::{Inputs, Replayed, replay};

const TRIES: usize = 3;

/// Replays until there is a score, three times at most. An error that lasts, and that a patch can
/// cause, is the patch's doing if the reference solution passes here. A failed download is an error
/// only if it fails the reference solution too. `reference` gives what that hands in, and is called
/// only when it is needed.
pub fn judge<'a>(
    sandbox: &dyn Sandbox,
    inputs: &Inputs<'a>,
    reference: impl FnOnce() -> Option<Contents<'a>>,
) -> Result<Replayed> {
    let mut replayed = replay_until_scored(sandbox, inputs)?;
    let cause = suspected_cause(inputs, &replayed);
    if cause.is_none() && !lacks_a_download(&replayed) {
        return Ok(replayed);
    }
    let of_reference = |Contents { files, bulk }| {
        replay_until_scored(sandbox, &Inputs { artifacts: files, layers: bulk, ..inputs.clone() })
    };
    let reference = reference().map(of_reference).transpose()?;
    let lacks_it_too =
        |it: &Replayed| !it.passed() && !it.traffic.failed.is_disjoint(&replayed.traffic.failed);
    if reference.as_ref().is_some_and(lacks_it_too) {
        replayed.scoring.outcome = Outcome::Error(Fault::DownloadFailed);
        replayed.scoring.reason += "\nthe reference solution fails for the same request";
        return Ok(replayed);
    }
    let Some(cause) = cause else { return Ok(replayed) };
    let whose = match reference {
        None => "there is no reference solution to compare with",
        Some(reference) if reference.passed() => {
            let score = Score { reward: Fraction::zero(), cause: Some(cause), counts: None };
            replayed.scoring.outcome = Outcome::Scored(score);
            "the reference solution passes here"
        }
        Some(_) => "the reference solution does not pass here either",
    };
    replayed.scoring.reason += &format!("\n{TRIES} tries gave no score, and {whose}");
    Ok(replayed)
}

fn lacks_a_download(replayed: &Replayed) -> bool {
    !replayed.passed() && !replayed.traffic.failed.is_empty()
}

/// `None` for a score, and for an error that is ours whatever the reference solution does.
fn suspected_cause(inputs: &Inputs<'_>, replayed: &Replayed) -> Option<Cause> {
    let Outcome::Error(fault) = replayed.scoring.outcome else { return None };
    let states_a_reward = || {
        StatedReward::read(inputs.scorer, &replayed.evidence.folder(REPORTS_FOLDER))
            .is_ok_and(|stated| !stated.reward.is_zero())
    };
    let is_past_our_limit = fault == Fault::TooMuchOutput
        && inputs.scorer.owns_what_it_cannot_read()
        && states_a_reward();
    cause_of(fault).filter(|_| !is_past_our_limit)
}

/// The cause of the 0 that it becomes if it lasts while the reference solution passes.
/// `None` if no patch is to blame for it.
pub(crate) fn cause_of(fault: Fault) -> Option<Cause> {
    use Fault::*;
    match fault {
        BadConfig | MissingInput | UnreadableReport | DownloadFailed => None,
        Timeout => Some(Cause::Timeout),
        OutOfMemory => Some(Cause::OutOfMemory),
        NoReward | BadReward | RewardsDisagree | TooMuchOutput => Some(Cause::BrokeTests),
    }
}

/// A failure of the engine is no evidence about the patch, so it has tries of its own.
fn replay_until_scored(sandbox: &dyn Sandbox, inputs: &Inputs<'_>) -> Result<Replayed> {
    let (mut errors, mut engine_failures) = (0, 0);
    loop {
        match replay(sandbox, inputs) {
            Ok(replayed) => {
                errors += 1;
                let may_pass = lacks_a_download(&replayed) && inputs.machine.is_some();
                if replayed.scoring.outcome.score().is_some() && !may_pass || errors == TRIES {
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
