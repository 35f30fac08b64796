//! Which of a volunteer's processes works on which claim.

use benchproof_rules::LoggedClaim;
use benchproof_rules::records::{Release, Start};

use super::assignments::{describe, held, refreshed};
use super::call::{Call, assignment_id};
use super::failure::{Answer, Failed};
use super::state::HEARTBEAT_SECONDS;
use super::wire::{Assigned, CheckedOut, Done, Heartbeat, Notice, RunnerState};
use crate::state::{clock, locked};

const MAX_DEFER_SECONDS: u64 = 3600;
const ON_PROBATION: Notice = Notice {
    id: "benchproof-probation",
    severity: "warning",
    message: "You are on probation at this hub. Your runs are kept, but count and earn points \
              only once its operator vouches for you.",
};

/// The caller's claim, unless another runner has resumed its run.
pub(super) fn current_claim(call: &Call<'_>) -> Answer<LoggedClaim> {
    let (claim, sent) = (call.claim()?, call.optional::<u64>("resume_generation")?);
    if claim.submission.is_none() && sent.is_some_and(|it| it < call.gateway.run(&claim).generation)
    {
        return Err(Failed::new(409, "stale_generation", "another runner has resumed this run"));
    }
    Ok(claim)
}

fn still_held(call: &Call<'_>) -> Answer<LoggedClaim> {
    let claim = current_claim(call)?;
    let is_held = held(call, None)?.iter().any(|held| held.id == claim.id);
    is_held.then_some(claim).ok_or_else(|| Failed::new(410, "claim_ended", "its lease has ended"))
}

fn start(call: &Call<'_>, claim: &LoggedClaim) -> Answer<LoggedClaim> {
    let session = call.optional("session_id")?;
    call.append(Start { claim: claim.id, earlier_starts: claim.starts.len() as u32 })?;
    call.gateway
        .change_run(claim, |run| (run.stopped, run.paused, run.session) = (false, false, session));
    refreshed(call, claim.id)
}

pub(super) fn checkout(call: &Call<'_>) -> Answer<CheckedOut> {
    let _handover = locked(&call.gateway.handover);
    let (held, excluded) =
        (held(call, Some(&call.benchmark()?))?, call.list("exclude_assignment_ids"));
    let waiting =
        held.iter().filter(|claim| call.gateway.run(claim).state(claim) == RunnerState::Waiting);
    let waiting: Vec<&LoggedClaim> = waiting.collect();
    let mut assignment = None;
    for claim in &waiting {
        if excluded.contains(&assignment_id(claim).as_str())
            || call.gateway.run(claim).deferred_until > clock()
        {
            continue;
        }
        match start(call, claim) {
            // It has had all its starts.
            Err(failed) if failed.code == "claim_ended" => {}
            started => {
                assignment = Some(describe(call, &started?)?);
                break;
            }
        }
    }
    let unstarted = waiting.len() - usize::from(assignment.is_some());
    Ok(CheckedOut { assignment, held: held.len(), unstarted })
}

pub(super) fn started(call: &Call<'_>) -> Answer<Done> {
    let _handover = locked(&call.gateway.handover);
    let claim = still_held(call)?;
    if !call.gateway.run(&claim).is_running(&claim) {
        start(call, &claim)?;
    }
    Ok(Done {})
}

pub(super) fn stopped(call: &Call<'_>) -> Answer<Done> {
    let until = clock() + call.optional("defer_seconds")?.unwrap_or(0).min(MAX_DEFER_SECONDS);
    call.gateway.change_run(&current_claim(call)?, |run| {
        (run.stopped, run.paused, run.session, run.deferred_until) = (true, false, None, until);
    });
    Ok(Done {})
}

pub(super) fn pause(call: &Call<'_>) -> Answer<Done> {
    let checkpoint = Some(call.parsed("checkpoint_id")?);
    call.gateway.change_run(&still_held(call)?, |run| {
        (run.paused, run.session, run.checkpoint) = (true, None, checkpoint);
    });
    Ok(Done {})
}

pub(super) fn resume(call: &Call<'_>) -> Answer<Assigned> {
    let _handover = locked(&call.gateway.handover);
    let (claim, checkpoint) = (still_held(call)?, Some(call.parsed("checkpoint_id")?));
    let (run, sent) = (call.gateway.run(&claim), call.parsed::<u32>("resume_generation")?);
    if run.is_healthy() && run.session.as_deref() != call.field("session_id") {
        let detail = "another runner is still working on it";
        return Err(Failed::new(409, "checkpoint_runner_healthy", detail));
    }
    let claim = start(call, &claim)?;
    let generation = u64::from(sent) + 1;
    call.gateway
        .change_run(&claim, |run| (run.generation, run.checkpoint) = (generation, checkpoint));
    Ok(Assigned { assignment: describe(call, &claim)? })
}

pub(super) fn discard(call: &Call<'_>) -> Answer<Done> {
    call.append(Release { claim: still_held(call)?.id })?;
    Ok(Done {})
}

pub(super) fn heartbeat(call: &Call<'_>) -> Answer<Heartbeat> {
    let active = call.claim_named(call.field("active_assignment_id").unwrap_or_default())?;
    let session = call.optional("session_id")?;
    if let Some(claim) = &active
        && call.gateway.run(claim).is_running(claim)
    {
        call.gateway.change_run(claim, |run| run.session = session);
    } else if let Some(claim) = active.filter(|_| call.field("phase") == Some("running")) {
        // dradar goes on if `started` fails, and a run that was never started is not comparable.
        let _handover = locked(&call.gateway.handover);
        let claim = refreshed(call, claim.id)?;
        if claim.starts.is_empty() {
            // If it is refused, the next beat tries again.
            drop(start(call, &claim));
        }
    }
    let volunteer = call.volunteer()?;
    let is_on_probation = call.hub.read().ledger().is_on_probation(volunteer);
    let notices = is_on_probation.then_some(ON_PROBATION).into_iter().collect();
    Ok(Heartbeat { next_heartbeat_sec: HEARTBEAT_SECONDS, notices })
}

pub(super) fn close(call: &Call<'_>) -> Answer<Done> {
    for claim in held(call, None)? {
        if call.gateway.run(&claim).session.as_deref() == call.field("session_id") {
            call.gateway.change_run(&claim, |run| run.session = None);
        }
    }
    Ok(Done {})
}
