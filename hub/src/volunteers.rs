//! One volunteer's leases and results. All of it follows from the public log, so anyone may ask.

use std::time::Instant;

use axum::Json;
use axum::extract::{Path, Query};
use benchproof_archive::hub::wire::{
    CellName, Results, Submitted, Volunteer, {self},
};
use benchproof_rules::records::Policy;
use benchproof_rules::{Attempt, Balance, Fraction, Lease, Ledger, Month, Standing};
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

/// A volunteer's name, limit and leases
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
            leases: ledger.held_by(key, time).map(|held| lease(ledger, held)).collect(),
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
    let own = ledger.attempts().iter().rev().filter(|attempt| attempt.volunteer == key);
    let own = own.filter_map(|attempt| submitted(ledger, attempt, &sampling));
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

fn lease(ledger: &Ledger, lease: &Lease) -> wire::Lease {
    let (benchmark, agent) = (ledger.benchmark(&lease.benchmark), &lease.contestant.agent);
    wire::Lease {
        claim: lease.id,
        cell: CellName::new(&lease.benchmark, &lease.task, &lease.contestant),
        task_id: lease.task_id,
        withhold: ledger.task_in(lease.slot).is_some_and(|it| ledger.is_hidden(it.tests_files)),
        agent_version: benchmark.and_then(|it| Some(it.pinned_version(agent)?.to_string())),
        confirmed_agent_version: benchmark
            .and_then(|it| Some(it.confirmed_version(agent)?.to_string())),
        multiplier: lease.multiplier.decimal(),
        claimed: lease.time,
        starts: lease.starts.len() as u32,
        expires: lease.expires,
    }
}

fn submitted(ledger: &Ledger, attempt: &Attempt, sampling: &Policy) -> Option<Submitted> {
    let lease = ledger.lease_of(attempt);
    let slot = lease.map(|lease| lease.slot).or_else(|| attempt.slots().next())?;
    let task = &ledger.versions_in(slot).next_back()?.task;
    let trial = ledger.trials_of(attempt).find(|trial| trial.task.slot == slot);
    // A frozen run shows its reward too: a flag never changes one.
    let verdict = trial.and_then(|trial| match ledger.agreement(&trial, sampling.graders) {
        Standing::Sample { verdict, .. } if !attempt.ending.is_invalid() => Some(verdict),
        Standing::Error => ledger.verdicts_on(&trial).last(),
        _ => None,
    });
    let earning = ledger.earning(attempt, sampling);
    Some(Submitted {
        id: attempt.id,
        index: attempt.index,
        time: attempt.time,
        cell: CellName::new(&task.benchmark, &task.name, &attempt.contestant),
        standing: trial.map_or("retired", |trial| ledger.standing(&trial, sampling).name()).into(),
        late: ledger.is_unexcused(attempt),
        relayed: lease.is_some_and(Lease::is_relayed),
        reward: verdict.and_then(|verdict| verdict.outcome.reward()).map(Fraction::decimal),
        grade: verdict.map(|verdict| verdict.id),
        outcome: verdict.map(|verdict| verdict.outcome.to_string()),
        flags: ledger.open_flags(attempt).collect(),
        points: earning.as_ref().map(|earning| earning.points.decimal()),
        estimated: earning.is_some_and(|earning| earning.estimated),
    })
}
