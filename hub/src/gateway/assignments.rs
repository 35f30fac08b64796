//! dradar's assignments are claims.

use benchproof_formats::task::TaskFolder;
use benchproof_objects::Source;
use benchproof_rules::records::{Claim, ClaimId, Release};
use benchproof_rules::{Label, LoggedClaim, Refusal, TaskVersion};
use serde_json::{Value, json};

use super::call::{Answer, Call, assignment_id, iso};
use super::harness::Combo;
use super::runners::Run;
use crate::problem::Refused;
use crate::state::{clock, now};

pub(super) fn held(call: &Call<'_>, benchmark: Option<&Label>) -> Answer<Vec<LoggedClaim>> {
    let volunteer = call.volunteer()?;
    let archive = call.hub.read();
    let held = archive.ledger().held_by(volunteer, now(archive.ledger()));
    Ok(held.filter(|it| benchmark.is_none_or(|name| it.benchmark == *name)).cloned().collect())
}

/// As it was when it was claimed.
pub(super) fn task_of(call: &Call<'_>, claim: &LoggedClaim) -> Answer<TaskVersion> {
    let archive = call.hub.read();
    let found = archive.ledger().versions_in(claim.slot).find(|it| it.id == claim.task_id).cloned();
    Ok(found.ok_or_else(|| Refused::not_found(format_args!("task {}", claim.task)))?)
}

pub(super) fn describe(call: &Call<'_>, claim: &LoggedClaim) -> Answer {
    let (task, run) = (task_of(call, claim)?, Run::of(call, claim));
    let combo = Combo::of(&claim.contestant).ok_or(Refusal::InvalidCell)?;
    let files = call.hub.store.files(task.task.files).map_err(Refused::fault)?;
    let folder = TaskFolder::new(&claim.task, files).map_err(Refused::fault)?;
    let benchmark = call.hub.read().ledger().benchmark(&claim.benchmark).cloned();
    let agent = &claim.contestant.agent;
    let version =
        benchmark.as_ref().and_then(|it| it.pinned_version(agent).or(it.confirmed_version(agent)));
    let is_running = run.is_running(claim);
    Ok(json!({
        "assignment_id": assignment_id(claim),
        "nonce": claim.id,
        "benchmark_id": claim.benchmark,
        "task_id": claim.task,
        "task_content_hash": folder.dradar_digest(),
        "agent": combo.harness.agent,
        "agent_version": version,
        "agent_version_verified": version.is_some(),
        "provider": combo.harness.provider,
        "model": combo.model,
        "effort": combo.effort,
        "expires_at": iso(claim.expires),
        // dradar kills a run at four times this, which must not come before the task's own limit.
        "est_minutes": task.limits.timeout_ms.map(|limit| limit.div_ceil(3 * 60_000)),
        "resume_generation": run.generation,
        "checkpoint_id": run.checkpoint,
        "started_at": claim.starts.last().filter(|_| !run.stopped).map(|time| iso(*time)),
        "retry_after": (run.deferred_until > clock()).then(|| iso(run.deferred_until)),
        "execution_state": if run.paused { Some("paused") } else { is_running.then_some("running") },
        "runner_state": run.state(claim),
    }))
}

pub(super) fn list(call: &Call<'_>) -> Answer {
    let held = held(call, Some(&call.benchmark()?))?;
    let active = held.iter().map(|claim| describe(call, claim)).collect::<Answer<Vec<_>>>()?;
    Ok(json!({"active": active, "free_pick": true}))
}

pub(super) fn claim(call: &Call<'_>) -> Answer {
    let (relayed_for, benchmark) = (Some(call.account()?), call.benchmark()?);
    let (model, effort): (String, String) = (call.parsed("model")?, call.parsed("effort")?);
    let archive = call.hub.read();
    let mut lineup = archive.ledger().benchmark(&benchmark).into_iter().flat_map(|it| &it.lineup);
    let is_asked = |combo: Combo<'_>| combo.model == model && combo.effort == effort;
    let contestant = lineup.find(|it| Combo::of(it).is_some_and(is_asked)).cloned();
    drop(archive);
    let (task, contestant) = (call.parsed("task_id")?, contestant.ok_or(Refusal::InvalidCell)?);
    let id = ClaimId::new(call.say(Claim { benchmark, task, contestant, relayed_for })?.id);
    Ok(json!({"assignment": describe(call, &refreshed(call, id)?)?}))
}

pub(super) fn refreshed(call: &Call<'_>, claim: ClaimId) -> Answer<LoggedClaim> {
    let logged = call.hub.read().ledger().claim(claim).cloned();
    Ok(logged.ok_or_else(|| Refused::not_found(format_args!("claim {claim}")))?)
}

pub(super) fn release(call: &Call<'_>) -> Answer {
    let is_set = |name| call.field(name) == Some("true");
    let (held, named) = (held(call, None)?, call.list("assignment_ids"));
    let is_held = |id: &&str| held.iter().any(|logged| assignment_id(logged) == *id);
    let ended: Vec<&str> = named.iter().copied().filter(|id| !is_held(id)).collect();
    let (mut released, mut skipped) = (Vec::<Value>::new(), Vec::<Value>::new());
    for logged in &held {
        let (id, who) = (assignment_id(logged), &logged.contestant);
        if !is_set("release_all") && !named.contains(&id.as_str()) {
            continue;
        }
        let mut said = json!({
            "assignment_id": id, "task_id": logged.task, "model": who.model, "effort": who.effort,
        });
        if Run::of(call, logged).is_running(logged) && !is_set("force") {
            said["reason"] = "running".into();
            skipped.push(said);
        } else {
            call.say(Release { claim: logged.id })?;
            released.push(said);
        }
    }
    let held = held.len() - released.len();
    Ok(json!({"released": released, "skipped": skipped, "already_released": ended, "held": held}))
}
