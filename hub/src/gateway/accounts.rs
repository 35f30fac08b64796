//! Accounts, and what each has submitted.

use benchproof_archive::hub::wire::Submitted;
use benchproof_rules::records::{Account, Profile};
use benchproof_rules::{Label, PROBATION_CLAIMS};

use super::call::{Call, account_of};
use super::failure::{Answer, Failed};
use super::harness;
use super::wire::{
    Done, GradeStatus, Identity, OwnSubmission, OwnSubmissions, Registered, Renamed, Time,
};
use crate::services::volunteers::results_of;
use crate::state::{now, random_id};

pub(super) fn register(call: &Call<'_>) -> Answer<Registered> {
    let token = format!("bp_{}", random_id()?);
    Ok(Registered { nickname: set_nickname(call, account_of(&token))?, token })
}

pub(super) fn rename(call: &Call<'_>) -> Answer<Renamed> {
    Ok(Renamed { nickname: set_nickname(call, call.account()?)? })
}

fn set_nickname(call: &Call<'_>, account: Account) -> Answer<Label> {
    let name: Label = call.parsed("nickname")?;
    call.append(Profile {
        nickname: Some(name.clone()),
        github: None,
        relayed_for: Some(account),
    })?;
    Ok(name)
}

fn nickname(call: &Call<'_>) -> Answer<Option<Label>> {
    let volunteer = call.volunteer()?;
    Ok(call.hub.read().ledger().nickname(volunteer).cloned())
}

pub(super) fn whoami(call: &Call<'_>) -> Answer<Identity> {
    let (volunteer, nickname) = (call.volunteer()?, nickname(call)?);
    let archive = call.hub.read();
    let (ledger, now) = (archive.ledger(), now(archive.ledger()));
    let limits = ledger.benchmarks().map(|it| ledger.claim_limit(volunteer, &it.name, now));
    let probation = ledger.is_on_probation(volunteer).then_some(PROBATION_CLAIMS as u32);
    Ok(Identity {
        nickname,
        volunteer_id: volunteer.fingerprint(),
        claim_limit: limits.chain(probation).min().unwrap_or(0),
        concurrent_limit: ledger.run_limit(volunteer, now),
    })
}

pub(super) fn my_submissions(call: &Call<'_>) -> Answer<OwnSubmissions> {
    let results = results_of(&call.hub.archive, &call.hub.points, call.volunteer()?, usize::MAX);
    Ok(OwnSubmissions {
        nickname: nickname(call)?,
        points: results.points.parse().ok(),
        submissions: results.submissions.into_iter().map(|it| own_submission(call, it)).collect(),
    })
}

fn own_submission(call: &Call<'_>, submitted: Submitted) -> OwnSubmission {
    let Submitted { id, time, cell, standing, late, reward, flags, .. } = submitted;
    let was_cut_short =
        call.hub.read().ledger().submission(id).is_some_and(|it| it.ending.is_invalid());
    let grade_status = match (standing.as_str(), &reward) {
        _ if was_cut_short => GradeStatus::Invalid,
        ("error", _) => GradeStatus::Error,
        ("abandoned" | "void" | "retired", _) => GradeStatus::Invalid,
        (_, Some(_)) => GradeStatus::Graded,
        (_, None) => GradeStatus::Pending,
    };
    let flags = flags.iter().map(ToString::to_string).chain(late.then(|| "late".to_owned()));
    OwnSubmission {
        submission_id: id,
        task_id: cell.task,
        model: cell.model,
        effort: cell.effort.map(|effort| harness::effort(&cell.agent, &effort).to_owned()),
        submitted_at: Time(time),
        grade_status,
        reward: reward.and_then(|reward| reward.parse().ok()),
        flags: flags.collect(),
    }
}

/// Newer clients ask this before a run. They pass an error on, but would take a 200 that lacks
/// their capability to mean that the server is out of date.
pub(super) fn no_run_plans(_: &Call<'_>) -> Answer<Done> {
    let detail = "this is a benchproof hub, which works with dradar 0.5.92 and no later version; \
        run `uvx --from git+https://github.com/codex-radar/dradar@72f638d dradar`, \
        or use `benchproof go`";
    Err(Failed::new(400, "unsupported_client", detail))
}

pub(super) fn no_github(_: &Call<'_>) -> Answer<Done> {
    let detail =
        "this hub links a GitHub name by its SSH signing keys, which needs `benchproof login`";
    Err(Failed::new(404, "not_found", detail))
}
