use benchproof_analysis::words::Scale;
use benchproof_analysis::{PeriodEnd, RowHistory, histories};

use crate::context::Context;
use crate::failure::Result;
use crate::results::{ViewArgs, no_row, reported_hint};
use crate::table::Table;

/// Show each row's score over time
///
/// A submission counts from when it was logged, and a reported trial from when it finished. Each
/// has the reward that it has now.
#[derive(clap::Args)]
pub(super) struct Args {
    /// Only rows with this name: a model, or more as agent/model/effort
    row: Option<String>,
    /// Show the last score of each such period
    #[arg(long, value_enum, default_value = "day")]
    every: Period,
}

/// In seconds.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Period {
    Change = 1,
    Hour = 3600,
    Day = 86_400,
}

pub(super) fn run(context: &Context, asked: &ViewArgs, args: Args) -> Result {
    let archive = context.archive()?;
    let ledger = asked.ledger(&archive)?;
    let view = asked.view(context, &ledger)?;
    let rows = histories(&view, args.row.as_deref(), args.every as u64);
    if let (Some(name), true) = (&args.row, rows.is_empty()) {
        return Err(no_row(&view, name));
    }
    let table = |row: &RowHistory<'_>| {
        let scale = Scale::new(row.measure, &view.tally.policy);
        let mut table = Table::new(&["Time", &scale.heading(), ">Samples"]);
        for PeriodEnd { time, score, samples } in &row.points {
            table.row([time.clone(), scale.float(score.value.0), samples.to_string()]);
        }
        format!("{}: {}\n{table}", row.benchmark, row.contestant)
    };
    context.ui.result(&rows, || {
        let parts: Vec<_> = rows.iter().map(table).chain(reported_hint(&view)).collect();
        if parts.is_empty() { "There are no results yet.".to_owned() } else { parts.join("\n\n") }
    })
}
