use benchproof_analysis::{Banned, Moment, Points, banned, ledger_at, points};
use benchproof_rules::Month;

use crate::context::Context;
use crate::failure::Result;
use crate::results::moment;
use crate::table::{Table, or_dash};

/// Derive the volunteers' points from the log
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only this month's [default: all time]
    #[arg(long, value_name = "YYYY-MM", value_parser = month)]
    month: Option<Month>,
    /// As they were at a log size, at a time, or at the end of a day. Bans are listed as of now
    #[arg(long, value_name = "SIZE|DATE", value_parser = moment)]
    at: Option<Moment>,
}

#[derive(serde::Serialize)]
struct Output {
    #[serde(flatten)]
    points: Points,
    banned: Vec<Banned>,
}

pub(super) fn run(context: &Context, Args { month, at }: Args) -> Result {
    let archive = context.archive()?;
    let ledger = ledger_at(&archive, at)?;
    let json = Output { points: points(&ledger, month), banned: banned(&archive)? };
    let headings = [">Rank", "Volunteer", "GitHub", ">Points", ">Runs", ">Estimated", ">Streak"];
    let mut table = Table::new(&headings);
    for row in &json.points.rows {
        let name =
            row.nickname.as_ref().map_or(format!("{:.15}", row.volunteer), ToString::to_string);
        table.row([
            row.rank.to_string(),
            if row.relayed { format!("{name} (relayed)") } else { name },
            or_dash(row.github.as_ref()),
            row.points.0.rounded(2),
            row.runs.to_string(),
            row.estimated_runs.to_string(),
            row.streak.to_string(),
        ]);
    }
    let mut text = match json.points.rows.len() {
        0 => "Nobody has points: a sample earns them only if it was claimed\n".to_owned(),
        _ => format!("{table}\n"),
    };
    text.extend(json.banned.iter().map(|it| format!("\n{} is {}", it.volunteer, it.ban)));
    context.ui.result(&json, || text)
}

fn month(text: &str) -> std::result::Result<Month, &'static str> {
    let first = format!("{text}-01").parse::<jiff::civil::Date>();
    first
        .map(|day| Month::new(day.year(), day.month()))
        .map_err(|_| "it is a month, such as 2026-09")
}
