//! Which of a volunteer's processes works on which assignment.
//!
//! The log knows only of starts. The rest is a courtesy between one volunteer's workers, so it is
//! kept in memory, and a restart forgets it.

use benchproof_rules::LoggedClaim;
use benchproof_rules::records::{Release, Start};
use serde_json::json;

use super::assignments::{describe, held, refreshed};
use super::call::{Answer, Call, Failed, assignment_id};
use crate::state::{clock, locked};

const HEARTBEAT_SECONDS: u64 = 120;
/// Two beats may be missed.
const HEALTHY_SECONDS: u64 = 3 * HEARTBEAT_SECONDS;
const MAX_DEFER_SECONDS: u64 = 3600;
/// dradar keeps a checkpoint for as long.
const KEPT_SECONDS: u64 = 7 * 24 * 60 * 60;

#[derive(Clone, Default)]
pub(super) struct Run {
    pub(super) stopped: bool,
    pub(super) paused: bool,
    pub(super) deferred_until: u64,
    pub(super) generation: u64,
    pub(super) checkpoint: Option<Short>,
    /// The id of the upload that was announced, and the session that announced it.
    pub(super) intent: Option<(Short, Short)>,
    session: Option<Short>,
    heard: u64,
}

/// A client's name for something. A label's length is limited, and so is our memory.
type Short = benchproof_rules::Label;

impl Run {
    pub(super) fn of(call: &Call<'_>, claim: &LoggedClaim) -> Self {
        locked(&call.gateway.runs).get(&claim.id).cloned().unwrap_or_default()
    }

    pub(super) fn change(call: &Call<'_>, claim: &LoggedClaim, change: impl FnOnce(&mut Self)) {
        let (mut runs, now) = (locked(&call.gateway.runs), clock());
        if !runs.contains_key(&claim.id) {
            runs.retain(|_, run| run.heard + KEPT_SECONDS > now);
        }
        let run = runs.entry(claim.id).or_default();
        run.heard = now;
        change(run);
    }

    pub(super) fn is_running(&self, claim: &LoggedClaim) -> bool {
        !claim.starts.is_empty() && !self.stopped && !self.paused
    }

    fn is_healthy(&self) -> bool {
        self.session.is_some() && clock() < self.heard + HEALTHY_SECONDS
    }

    pub(super) fn state(&self, claim: &LoggedClaim) -> &'static str {
        match (self.paused, self.is_running(claim)) {
            (true, _) => "paused",
            (_, true) if self.is_healthy() => "running",
            (_, true) => "stale",
            (_, false) => "waiting",
        }
    }
}

/// The caller's assignment, unless a later generation has taken it over.
pub(super) fn fenced(call: &Call<'_>) -> Answer<LoggedClaim> {
    let (claim, sent) = (call.claim()?, call.optional::<u64>("resume_generation")?);
    if claim.submission.is_none() && sent.is_some_and(|it| it < Run::of(call, &claim).generation) {
        return Err(Failed::new(409, "stale_generation", "another runner has resumed this run"));
    }
    Ok(claim)
}

fn still_held(call: &Call<'_>) -> Answer<LoggedClaim> {
    let claim = fenced(call)?;
    let is_held = held(call, None)?.iter().any(|held| held.id == claim.id);
    is_held.then_some(claim).ok_or_else(|| Failed::new(410, "claim_ended", "the lease has ended"))
}

fn start(call: &Call<'_>, logged: &LoggedClaim) -> Answer<LoggedClaim> {
    let session = call.optional("session_id")?;
    call.say(Start { claim: logged.id, earlier_starts: logged.starts.len() as u32 })?;
    Run::change(call, logged, |run| {
        (run.stopped, run.paused, run.session) = (false, false, session)
    });
    refreshed(call, logged.id)
}

pub(super) fn checkout(call: &Call<'_>) -> Answer {
    let _turn = locked(&call.gateway.turn);
    let (held, excluded) =
        (held(call, Some(&call.benchmark()?))?, call.list("exclude_assignment_ids"));
    let waiting = held.iter().filter(|claim| Run::of(call, claim).state(claim) == "waiting");
    let waiting: Vec<&LoggedClaim> = waiting.collect();
    let mut assignment = None;
    for claim in &waiting {
        if excluded.contains(&assignment_id(claim).as_str())
            || Run::of(call, claim).deferred_until > clock()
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
    Ok(json!({"assignment": assignment, "held": held.len(), "unstarted": unstarted}))
}

pub(super) fn started(call: &Call<'_>) -> Answer {
    let _turn = locked(&call.gateway.turn);
    let claim = still_held(call)?;
    if !Run::of(call, &claim).is_running(&claim) {
        start(call, &claim)?;
    }
    Ok(json!({}))
}

pub(super) fn stopped(call: &Call<'_>) -> Answer {
    let until = clock() + call.optional("defer_seconds")?.unwrap_or(0).min(MAX_DEFER_SECONDS);
    Run::change(call, &fenced(call)?, |run| {
        (run.stopped, run.paused, run.session, run.deferred_until) = (true, false, None, until);
    });
    Ok(json!({}))
}

pub(super) fn pause(call: &Call<'_>) -> Answer {
    let checkpoint = Some(call.parsed("checkpoint_id")?);
    Run::change(call, &still_held(call)?, |run| {
        (run.paused, run.session, run.checkpoint) = (true, None, checkpoint);
    });
    Ok(json!({}))
}

pub(super) fn resume(call: &Call<'_>) -> Answer {
    let _turn = locked(&call.gateway.turn);
    let (claim, checkpoint) = (still_held(call)?, Some(call.parsed("checkpoint_id")?));
    let (run, sent) = (Run::of(call, &claim), call.parsed::<u32>("resume_generation")?);
    if run.is_healthy() && run.session.as_deref() != call.field("session_id") {
        let detail = "another runner is still working on it";
        return Err(Failed::new(409, "checkpoint_runner_healthy", detail));
    }
    let claim = start(call, &claim)?;
    let generation = u64::from(sent) + 1;
    Run::change(call, &claim, |run| (run.generation, run.checkpoint) = (generation, checkpoint));
    Ok(json!({"assignment": describe(call, &claim)?}))
}

pub(super) fn discard(call: &Call<'_>) -> Answer {
    call.say(Release { claim: still_held(call)?.id })?;
    Ok(json!({}))
}

pub(super) fn heartbeat(call: &Call<'_>) -> Answer {
    let active = call.claim_named(call.field("active_assignment_id").unwrap_or_default())?;
    let session = call.optional("session_id")?;
    if let Some(claim) = active.filter(|claim| Run::of(call, claim).is_running(claim)) {
        Run::change(call, &claim, |run| run.session = session);
    }
    Ok(json!({"next_heartbeat_sec": HEARTBEAT_SECONDS}))
}

pub(super) fn close(call: &Call<'_>) -> Answer {
    for claim in held(call, None)? {
        if Run::of(call, &claim).session.as_deref() == call.field("session_id") {
            Run::change(call, &claim, |run| run.session = None);
        }
    }
    Ok(json!({}))
}
