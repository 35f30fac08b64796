//! The table that volunteers choose from.

use std::sync::Mutex;

use benchproof_analysis::{CellFigures, CostCache, cell_figures};
use benchproof_archive::hub::wire::{self, Cells, State};
use benchproof_rules::records::Contestant;
use benchproof_rules::{CellState, LiveCell};
use benchproof_signer::PublicKey;

use crate::problem::{Refused, Reply};
use crate::state::{SharedArchive, locked, now};

#[derive(Default)]
pub(crate) struct CellTable {
    costs: Mutex<CostCache>,
}

impl CellTable {
    /// The cells of one benchmark, or else of all, as `volunteer` finds them.
    pub(crate) fn of(
        &self,
        archive: &SharedArchive,
        name: Option<&str>,
        volunteer: Option<PublicKey>,
    ) -> Reply<Cells> {
        let mut costs = locked(&self.costs);
        let ledger = &archive.ledger();
        if let Some(name) = name.filter(|name| ledger.benchmark(name).is_none()) {
            return Err(Refused::not_found(format_args!("benchmark {name}")));
        }
        let (time, sampling, mut cells) = (now(ledger), ledger.sampling(), Vec::new());
        for benchmark in ledger.benchmarks().filter(|it| name.is_none_or(|name| *it.name == *name))
        {
            let figures = cell_figures(ledger, benchmark, &mut costs);
            cells.extend(figures.iter().map(|(cell, figures)| {
                let state = match volunteer {
                    Some(volunteer) => cell.state_for(volunteer, &sampling, time),
                    None => cell.state_under(&sampling, time),
                };
                row(cell, figures, state, time)
            }));
        }
        Ok(Cells { log_size: ledger.size(), time, cells })
    }
}

fn row(cell: &LiveCell<'_>, figures: &CellFigures, state: CellState<'_>, now: u64) -> wire::Cell {
    let (state, until, claim, idle) = match state {
        CellState::Open { since } => (State::Open, None, None, now.saturating_sub(since)),
        CellState::Leased(claim) => (State::Leased, Some(claim.expires), Some(claim), 0),
        CellState::Running(claim) => (State::Running, Some(claim.expires), Some(claim), 0),
        CellState::Queued => (State::Queued, None, None, 0),
        CellState::Cooldown { until } => (State::Cooldown, Some(until), None, 0),
    };
    let multiplier = claim.map_or_else(|| cell.multiplier(idle), |claim| claim.multiplier.clone());
    let priority = 1_000_000 / (figures.samples + 1) + (idle / 3600).min(999);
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
        samples: figures.samples,
        pass_rate: figures.reward,
        minutes: figures.minutes,
        cost_usd: figures.usd,
        priority: if state == State::Open { priority } else { 0 },
    }
}
