//! One volunteer's claims and results. All of it follows from the public log, so anyone may ask.

use std::time::Instant;

use axum::Json;
use axum::extract::{Path, Query};
use benchproof_archive::hub::wire::{self, CellName, Results, Submitted, Volunteer};
use benchproof_rules::records::Policy;
use benchproof_rules::{Balance, Fraction, Ledger, LoggedClaim, LoggedSubmission, Month, Standing};
use benchproof_signer::PublicKey;
use serde::Deserialize;

use crate::problem::Reply;
use crate::state::{Hub, Shared, locked, now};

const MAX_SUBMISSIONS: usize = 1000;
/// Deriving the book may take one part in this many of the hub's time.
const DUTY: u32 = 10;

/// The points, as last derived. On a long log they may lag by a few seconds.
#[derive(Default)]
pub(crate) struct Book {
    of: (u64, Month),
    good_until: Option<Instant>,
    all_time: Vec<Balance>,
    this_month: Vec<Balance>,
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Latest {
    /// How many submissions, at most 1,000.
    limit: usize,
}

/// A volunteer's name, limit and claims
#[utoipa::path(get, path = "/v1/volunteers/{key}",
    params(("key" = String, Path, description = "An Ed25519 public key, in hex")),
    responses((status = 200, body = Volunteer, description = "Also for a key that is new")))]
pub(crate) async fn volunteer(hub: Shared, Path(key): Path<PublicKey>) -> Reply<Json<Volunteer>> {
    hub.blocking(move |hub| {
        let archive = hub.read();
        let (ledger, time) = (archive.ledger(), now(archive.ledger()));
        let profile = ledger.profile(key).cloned().unwrap_or_default();
        Ok(Json(Volunteer {
            nickname: profile.nickname,
            github: profile.github,
            banned: ledger.is_banned(key),
            runs_at_once: ledger.run_limit(key, time),
            leases: ledger.held_by(key, time).map(|held| held_claim(ledger, held)).collect(),
            time,
        }))
    })
    .await
}

/// A volunteer's points and latest submissions
#[utoipa::path(get, path = "/v1/volunteers/{key}/results", params(("key" = String, Path), Latest),
    responses((status = 200, body = Results, description = "Also for a key that is new")))]
pub(crate) async fn results(
    hub: Shared,
    Path(key): Path<PublicKey>,
    Query(Latest { limit }): Query<Latest>,
) -> Reply<Json<Results>> {
    hub.blocking(move |hub| Ok(Json(results_of(hub, key, limit)))).await
}

pub(crate) fn results_of(hub: &Hub, key: PublicKey, limit: usize) -> Results {
    let mut book = locked(&hub.book);
    let archive = hub.read();
    let (ledger, sampling) = (archive.ledger(), archive.ledger().sampling());
    book.freshen(ledger);
    let [all_time, this_month] = [&book.all_time, &book.this_month]
        .map(|balances| balances.iter().find(|balance| balance.volunteer == key));
    let points = |own: Option<&Balance>| own.map_or_else(|| "0".into(), |it| it.points.decimal());
    let own = ledger.submissions().iter().rev().filter(|submission| submission.volunteer == key);
    let own = own.filter_map(|submission| submitted(ledger, submission, &sampling));
    Results {
        points: points(all_time),
        month: book.of.1.to_string(),
        month_points: points(this_month),
        month_rank: this_month.map(|balance| balance.rank),
        submissions: own.take(limit.min(MAX_SUBMISSIONS)).collect(),
    }
}

impl Book {
    fn freshen(&mut self, ledger: &Ledger) {
        let (began, of) = (Instant::now(), (ledger.size(), ledger.month_at(now(ledger))));
        if self.of != of && self.good_until.is_none_or(|until| until <= began) {
            let (all_time, this_month) = (ledger.points(None), ledger.points(Some(of.1)));
            let good_until = Some(began + began.elapsed() * DUTY);
            *self = Self { of, good_until, all_time, this_month };
        }
    }
}

fn held_claim(ledger: &Ledger, claim: &LoggedClaim) -> wire::HeldClaim {
    let (benchmark, agent) = (ledger.benchmark(&claim.benchmark), &claim.contestant.agent);
    wire::HeldClaim {
        claim: claim.id,
        cell: CellName::new(&claim.benchmark, &claim.task, &claim.contestant),
        task_id: claim.task_id,
        withhold: ledger.task_in(claim.slot).is_some_and(|it| ledger.is_hidden(it.tests_files)),
        agent_version: benchmark.and_then(|it| Some(it.pinned_version(agent)?.to_string())),
        confirmed_agent_version: benchmark
            .and_then(|it| Some(it.confirmed_version(agent)?.to_string())),
        multiplier: claim.multiplier.decimal(),
        claimed: claim.time,
        starts: claim.starts.len() as u32,
        expires: claim.expires,
    }
}

fn submitted(
    ledger: &Ledger,
    submission: &LoggedSubmission,
    sampling: &Policy,
) -> Option<Submitted> {
    let claim = ledger.claim_of(submission);
    let slot = claim.map(|claim| claim.slot).or_else(|| submission.slots().next())?;
    let task = &ledger.versions_in(slot).next_back()?.task;
    let run = ledger.runs_of(submission).find(|run| run.task.slot == slot);
    // A frozen run shows its reward too: a flag never changes one.
    let logged = run.and_then(|run| match ledger.agreement(&run, sampling.graders) {
        Standing::Sample { grade, .. } if !submission.ending.is_invalid() => Some(grade),
        Standing::Error => ledger.grades_on(&run).last(),
        _ => None,
    });
    let earning = ledger.earning(submission, sampling);
    Some(Submitted {
        id: submission.id,
        index: submission.index,
        time: submission.time,
        cell: CellName::new(&task.benchmark, &task.name, &submission.contestant),
        standing: run.map_or("retired", |run| ledger.standing(&run, sampling).name()).into(),
        late: ledger.is_unexcused(submission),
        relayed: claim.is_some_and(LoggedClaim::is_relayed),
        reward: logged.and_then(|logged| logged.outcome.reward()).map(Fraction::decimal),
        grade: logged.map(|logged| logged.id),
        outcome: logged.map(|logged| logged.outcome.to_string()),
        flags: ledger.open_flags(submission).collect(),
        points: earning.as_ref().map(|earning| earning.points.decimal()),
        estimated: earning.is_some_and(|earning| earning.estimated),
    })
}
