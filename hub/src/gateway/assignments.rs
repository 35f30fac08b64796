//! dradar's assignments are claims.

use benchproof_formats::task::TaskFolder;
use benchproof_objects::Source;
use benchproof_rules::records::{Claim, ClaimId, Release};
use benchproof_rules::{Label, LoggedClaim, Refusal, TaskVersion};

use super::call::{Call, assignment_id};
use super::failure::Answer;
use super::harness::Combo;
use super::wire::{Assigned, Assignment, Assignments, ReleaseItem, Released, RunnerState, Time};
use crate::problem::Refused;
use crate::state::{clock, now};

pub(super) fn held(call: &Call<'_>, benchmark: Option<&Label>) -> Answer<Vec<LoggedClaim>> {
    let volunteer = call.volunteer()?;
    let archive = call.hub.read();
    let held = archive.ledger().held_by(volunteer, now(archive.ledger()));
    Ok(held.filter(|it| benchmark.is_none_or(|name| it.benchmark == *name)).cloned().collect())
}

/// The claim's task, as it was when it was claimed.
pub(super) fn task_of(call: &Call<'_>, claim: &LoggedClaim) -> Answer<TaskVersion> {
    let archive = call.hub.read();
    let found = archive.ledger().versions_in(claim.slot).find(|it| it.id == claim.task_id).cloned();
    Ok(found.ok_or_else(|| Refused::not_found(format_args!("task {}", claim.task)))?)
}

pub(super) fn describe(call: &Call<'_>, claim: &LoggedClaim) -> Answer<Assignment> {
    let (task, run) = (task_of(call, claim)?, call.gateway.run(claim));
    let combo = Combo::of(&claim.contestant).ok_or(Refusal::InvalidCell)?;
    let files = call.hub.archive.store().files(task.task.files).map_err(Refused::fault)?;
    let folder = TaskFolder::new(&claim.task, files).map_err(Refused::fault)?;
    let benchmark = call.hub.read().ledger().benchmark(&claim.benchmark).cloned();
    let agent = &claim.contestant.agent;
    let version =
        benchmark.as_ref().and_then(|it| it.pinned_version(agent).or(it.confirmed_version(agent)));
    let runner_state = run.state(claim);
    Ok(Assignment {
        assignment_id: assignment_id(claim),
        nonce: claim.id,
        benchmark_id: claim.benchmark.clone(),
        task_id: claim.task.clone(),
        task_content_hash: folder.dradar_digest(),
        agent: combo.harness.agent,
        agent_version: version.cloned(),
        agent_version_verified: version.is_some(),
        provider: combo.harness.provider,
        model: combo.model.to_owned(),
        effort: combo.effort.to_owned(),
        expires_at: Time(claim.expires),
        // dradar kills a run at four times this, which must not come before the task's own limit.
        est_minutes: task.limits.timeout_ms.map(|limit| limit.div_ceil(3 * 60_000)),
        resume_generation: run.generation,
        checkpoint_id: run.checkpoint,
        started_at: claim.starts.last().filter(|_| !run.stopped).map(|time| Time(*time)),
        retry_after: (run.deferred_until > clock()).then_some(Time(run.deferred_until)),
        execution_state: match runner_state {
            RunnerState::Waiting => None,
            RunnerState::Running | RunnerState::Stale => Some(RunnerState::Running),
            RunnerState::Paused => Some(RunnerState::Paused),
        },
        runner_state,
    })
}

pub(super) fn list(call: &Call<'_>) -> Answer<Assignments> {
    let held = held(call, Some(&call.benchmark()?))?;
    let active = held.iter().map(|claim| describe(call, claim)).collect::<Answer<Vec<_>>>()?;
    Ok(Assignments { active, free_pick: true })
}

pub(super) fn claim(call: &Call<'_>) -> Answer<Assigned> {
    let (relayed_for, benchmark) = (Some(call.account()?), call.benchmark()?);
    let (model, effort): (String, String) = (call.parsed("model")?, call.parsed("effort")?);
    let archive = call.hub.read();
    let mut lineup = archive.ledger().benchmark(&benchmark).into_iter().flat_map(|it| &it.lineup);
    let is_asked = |combo: Combo<'_>| combo.model == model && combo.effort == effort;
    let contestant = lineup.find(|it| Combo::of(it).is_some_and(is_asked)).cloned();
    drop(archive);
    let (task, contestant) = (call.parsed("task_id")?, contestant.ok_or(Refusal::InvalidCell)?);
    let id = ClaimId::new(call.append(Claim { benchmark, task, contestant, relayed_for })?.id);
    Ok(Assigned { assignment: describe(call, &refreshed(call, id)?)? })
}

pub(super) fn refreshed(call: &Call<'_>, claim: ClaimId) -> Answer<LoggedClaim> {
    let logged = call.hub.read().ledger().claim(claim).cloned();
    Ok(logged.ok_or_else(|| Refused::not_found(format_args!("claim {claim}")))?)
}

pub(super) fn release(call: &Call<'_>) -> Answer<Released> {
    let is_set = |name| call.field(name) == Some("true");
    let (held, named) = (held(call, None)?, call.list("assignment_ids"));
    let is_held = |id: &str| held.iter().any(|claim| assignment_id(claim) == id);
    let ended = named.iter().copied().filter(|id| !is_held(id));
    let already_released = ended.map(str::to_owned).collect();
    let (mut released, mut skipped) = (Vec::new(), Vec::new());
    for claim in &held {
        let item = ReleaseItem {
            assignment_id: assignment_id(claim),
            task_id: claim.task.clone(),
            model: claim.contestant.model.clone(),
            effort: claim.contestant.effort.clone(),
            reason: None,
        };
        if !is_set("release_all") && !named.contains(&item.assignment_id.as_str()) {
            continue;
        }
        if call.gateway.run(claim).is_running(claim) && !is_set("force") {
            skipped.push(ReleaseItem { reason: Some(RunnerState::Running), ..item });
        } else {
            call.append(Release { claim: claim.id })?;
            released.push(item);
        }
    }
    Ok(Released { held: held.len() - released.len(), released, skipped, already_released })
}
