use benchproof_evidence::Fraction;
use benchproof_evidence::records::{Leaderboard, Row};
use benchproof_store::Objects;
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::Result;
use crate::table::{Table, or_dash};

/// Derive the leaderboard from the log
#[derive(clap::Args, Default)]
pub(crate) struct Args {}

pub(super) fn run(context: &Context, Args {}: Args) -> Result {
    let archive = context.archive()?;
    let board = archive.leaderboard(&archive.ledger().policy());
    let id = Objects::new().put_node(&board)?;
    let rows: Vec<Value> = board.rows.iter().map(row_json).collect();
    let composite = board.composite.iter().map(|row| {
        let who = &row.contestant;
        json!({"agent": who.agent, "model": who.model, "effort": who.effort, "iq": row.iq.decimal()})
    });
    let composite: Vec<Value> = composite.collect();
    let json =
        json!({"id": id.id(), "log_size": board.log_size, "composite": composite, "rows": rows});
    context.ui.result(&json, || {
        format!("{}\n\nBoard {id}, at log size {}", table(&board), board.log_size)
    })
}

fn row_json(row: &Row) -> Value {
    json!({
        "benchmark": row.benchmark,
        "agent": row.contestant.agent,
        "model": row.contestant.model,
        "effort": row.contestant.effort,
        "iq": row.iq.as_ref().map(Fraction::decimal),
        "samples": row.samples,
        "tasks": row.tasks,
        "errors": row.left_out.errors,
    })
}

fn table(board: &Leaderboard) -> Table {
    let mut rows: Vec<&Row> = board.rows.iter().collect();
    rows.sort_by(|a, b| a.benchmark.cmp(&b.benchmark).then(b.mean.cmp(&a.mean)));
    let mut table = Table::new(&[
        "Benchmark",
        "Agent",
        "Model",
        "Effort",
        ">IQ",
        ">Samples",
        ">Tasks",
        ">Errors",
    ]);
    for row in rows {
        table.row([
            row.benchmark.to_string(),
            row.contestant.agent.to_string(),
            or_dash(row.contestant.model.as_ref()),
            or_dash(row.contestant.effort.as_ref()),
            or_dash(row.iq.as_ref().map(|iq| iq.rounded(1))),
            row.samples.to_string(),
            row.tasks.to_string(),
            row.left_out.errors.to_string(),
        ]);
    }
    table
}
