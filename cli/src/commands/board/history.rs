use benchproof_analysis as analysis;
use serde_json::json;

use crate::context::Context;
use crate::failure::Result;
use crate::results::{Scale, View, columns, is_named, no_row};
use crate::table::Table;
use crate::ui::timestamp;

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

pub(super) fn run(context: &Context, view: &View, args: Args) -> Result {
    let archive = context.archive()?;
    let ledger = view.ledger(&archive)?;
    let tally = view.tally(context, &ledger)?;
    let (mut json, mut text) = (Vec::new(), Vec::new());
    for it in tally.rows.iter().filter(|it| view.shows(&it.row.benchmark)) {
        let row = &it.row;
        if args.row.as_ref().is_some_and(|name| !is_named(&row.contestant, name)) {
            continue;
        }
        let (scale, history) =
            (Scale::new(row.measure, &tally.policy), analysis::history(&tally, it));
        let period = args.every as u64;
        let periods = history.chunk_by(|a, b| a.time / period == b.time / period);
        let mut table = Table::new(&["Time", &format!(">{}", scale.heading()), ">Samples"]);
        let mut points = Vec::new();
        for point in periods.filter_map(<[_]>::last) {
            let (time, score) = (timestamp(point.time), columns::float(point.score));
            points.push(json!({"time": time, scale.field(): score, "samples": point.samples}));
            table.row([time, scale.float(point.score), point.samples.to_string()]);
        }
        let mut item = columns::contestant(&row.contestant);
        (item["benchmark"], item["points"]) = (json!(row.benchmark), points.into());
        json.push(item);
        text.push(format!("{}: {}\n{table}", row.benchmark, row.contestant));
    }
    if let (Some(name), true) = (&args.row, json.is_empty()) {
        return Err(no_row(view, &tally, name));
    }
    text.extend(view.reported_hint(&tally));
    context.ui.result(&json, || match text.is_empty() {
        true => "There are no results yet.".to_owned(),
        false => text.join("\n\n"),
    })
}
