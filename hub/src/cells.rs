//! The table that volunteers choose from.

use std::collections::HashMap;

use axum::extract::Query;
use axum::response::{IntoResponse, Response};
use benchproof_archive::hub::wire::{self, Cells, Problem, State};
use benchproof_rules::records::{Benchmark, Contestant, Policy};
use benchproof_rules::{CellState, Label, Ledger, LiveCell, LoggedSubmission};
use serde::Deserialize;

use crate::problem::{Refused, Reply};
use crate::state::{Hub, Shared, locked, now};

/// Each run's cost in dollars, by its position. Exact sums are slow, and a cost never changes.
#[derive(Default)]
pub(crate) struct Costs(HashMap<u64, f64>);

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Of {
    /// By default, all.
    #[param(value_type = Option<String>)]
    benchmark: Option<Label>,
}

#[derive(Clone, Copy, Default)]
struct Mean(f64, u32);

/// The cells, with their states
#[utoipa::path(get, path = "/v1/cells", params(Of),
    responses(
        (status = 200, body = Cells, description = "Sorted by benchmark, task and agent"),
        (status = 404, body = Problem, description = "There is no such benchmark"),
    ))]
pub(crate) async fn cells(hub: Shared, Query(Of { benchmark }): Query<Of>) -> Reply<Response> {
    hub.blocking(move |hub| Ok(axum::Json(table(hub, benchmark.as_deref())?).into_response())).await
}

pub(crate) fn table(hub: &Hub, name: Option<&str>) -> Reply<Cells> {
    let mut costs = locked(&hub.costs);
    let archive = hub.read();
    let ledger = archive.ledger();
    if let Some(name) = name.filter(|name| ledger.benchmark(name).is_none()) {
        return Err(Refused::not_found(format_args!("benchmark {name}")));
    }
    let (time, mut cells) = (now(ledger), Vec::new());
    for benchmark in ledger.benchmarks().filter(|it| name.is_none_or(|name| *it.name == *name)) {
        cells.extend(rows(ledger, benchmark, &mut costs, time));
    }
    Ok(Cells { log_size: ledger.size(), time, cells })
}

fn rows(ledger: &Ledger, benchmark: &Benchmark, costs: &mut Costs, now: u64) -> Vec<wire::Cell> {
    let sampling = ledger.sampling();
    let mut usual: HashMap<&Contestant, [Mean; 2]> = HashMap::new();
    let mut rows = Vec::new();
    for cell in ledger.cells(benchmark) {
        let row = row(ledger, &cell, &sampling, costs, now);
        let [minutes, cost] = usual.entry(cell.contestant).or_default();
        minutes.add(row.minutes);
        cost.add(row.cost_usd);
        rows.push((cell.contestant, row));
    }
    let filled = rows.into_iter().map(|(contestant, row)| {
        let [minutes, cost] = usual.get(contestant).copied().unwrap_or_default();
        let (minutes, cost_usd) = (row.minutes.or(minutes.get()), row.cost_usd.or(cost.get()));
        wire::Cell { minutes, cost_usd, ..row }
    });
    filled.collect()
}

fn row(
    ledger: &Ledger,
    cell: &LiveCell<'_>,
    sampling: &Policy,
    costs: &mut Costs,
    now: u64,
) -> wire::Cell {
    let (mut samples, [mut reward, mut minutes, mut cost]) = (0, [Mean::default(); 3]);
    for (submission, its_reward) in cell.samples(sampling) {
        samples += 1;
        if sampling.window.is_none_or(|window| samples <= window.into()) {
            reward.add(Some(its_reward.to_f64()));
            minutes.add(submission.duration_ms.map(|ms| ms as f64 / 60_000.0));
            cost.add(costs.of(ledger, submission));
        }
    }
    let (state, until, claim, idle) = match cell.state_under(sampling, now) {
        CellState::Open { since } => (State::Open, None, None, now.saturating_sub(since)),
        CellState::Leased(claim) => (State::Leased, Some(claim.expires), Some(claim), 0),
        CellState::Running(claim) => (State::Running, Some(claim.expires), Some(claim), 0),
        CellState::Queued => (State::Queued, None, None, 0),
        CellState::Cooldown { until } => (State::Cooldown, Some(until), None, 0),
    };
    let multiplier = claim.map_or_else(|| cell.multiplier(idle), |claim| claim.multiplier.clone());
    let priority = 1_000_000 / (samples + 1) + (idle / 3600).min(999);
    let Contestant { agent, model, effort } = cell.contestant.clone();
    wire::Cell {
        benchmark: cell.benchmark.name.clone(),
        task: cell.task.task.name.clone(),
        agent,
        model,
        effort,
        state,
        until,
        multiplier: multiplier.to_f64(),
        samples,
        pass_rate: reward.get(),
        minutes: minutes.get(),
        cost_usd: cost.get(),
        priority: if state == State::Open { priority } else { 0 },
    }
}

impl Costs {
    fn of(&mut self, ledger: &Ledger, submission: &LoggedSubmission) -> Option<f64> {
        self.0.get(&submission.index).copied().or_else(|| {
            let usd = ledger.cost(submission)?.usd.to_f64();
            Some(*self.0.entry(submission.index).or_insert(usd))
        })
    }
}

impl Mean {
    fn add(&mut self, value: Option<f64>) {
        if let Some(value) = value {
            *self = Self(self.0 + value, self.1 + 1);
        }
    }

    /// To four places.
    fn get(self) -> Option<f64> {
        (self.1 > 0).then(|| (self.0 / f64::from(self.1) * 1e4).round() / 1e4)
    }
}
