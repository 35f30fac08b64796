//! The grid that volunteers choose from.

use benchproof_rules::records::Policy;
use benchproof_rules::{CellState, Ledger, LiveCell};

use crate::page::{Block, CELLS, Cell, Page, Table, plain, styled};
use crate::words;

pub(crate) fn page(ledger: &Ledger, now: u64) -> Page {
    let mut page = Page::new(CELLS, "Cells", "site pages");
    let sampling = ledger.sampling();
    let mut benchmarks =
        ledger.benchmarks().filter(|benchmark| !benchmark.lineup.is_empty()).peekable();
    if benchmarks.peek().is_none() {
        page.note("No benchmark has cells to claim.");
        return page;
    }
    page.note(format!(
        "A cell is one task for one model, effort and agent. Points are a run's cost times its cell's multiplier. \
         Unfold an open cell for the command that runs it, after benchproof login. As of {}.",
        words::moment(now)
    ));
    for benchmark in benchmarks {
        let mut table = Table::new(&["Task"]);
        benchmark.lineup.iter().for_each(|who| table.add_column(words::contestant(who), "named"));
        let cells: Vec<LiveCell<'_>> = ledger.cells(benchmark).collect();
        for row in cells.chunks(benchmark.lineup.len()) {
            let task = row.first().map(|cell| Cell::from(plain(&cell.task.task.name)));
            table.row(task.into_iter().chain(row.iter().map(|cell| shown(cell, &sampling, now))));
        }
        page.heading(&benchmark.name);
        page.add(Block::Table(table));
    }
    page
}

fn shown(cell: &LiveCell<'_>, sampling: &Policy, now: u64) -> Cell {
    let state = cell.state_under(sampling, now);
    let says = |more: String| styled(state.name(), format!("{}{more}", state.name()));
    match state {
        CellState::Open { since } => {
            let multiplier = cell.multiplier(now.saturating_sub(since)).rounded(1);
            Cell::Command { summary: says(format!(" ×{multiplier}")), command: go(cell) }
        }
        CellState::Leased(claim) | CellState::Running(claim) => {
            says(format!(" ×{}", claim.multiplier.rounded(1))).into()
        }
        CellState::Queued => says(String::new()).into(),
        CellState::Cooldown { until } => {
            says(format!(", {} h", until.saturating_sub(now).div_ceil(3600))).into()
        }
    }
}

fn go(cell: &LiveCell<'_>) -> String {
    let pick = cell.contestant.cell_name(&cell.task.task.name);
    let [benchmark, pick] = [&*cell.benchmark.name, &pick].map(words::quoted);
    format!("benchproof go --benchmark={benchmark} --pick={pick}")
}
