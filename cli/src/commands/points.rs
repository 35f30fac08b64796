use benchproof_rules::{Balance, Month};
use serde_json::json;

use crate::context::Context;
use crate::failure::Result;
use crate::table::{Table, or_dash};

/// Derive the volunteers' points from the log
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only this month's [default: all time]
    #[arg(long, value_name = "YYYY-MM", value_parser = month)]
    month: Option<Month>,
}

pub(super) fn run(context: &Context, Args { month }: Args) -> Result {
    let archive = context.archive()?;
    let ledger = archive.ledger();
    let headings = [">Rank", "Volunteer", "GitHub", ">Points", ">Runs", ">Estimated", ">Streak"];
    let (mut table, mut rows) = (Table::new(&headings), Vec::new());
    for balance in ledger.points(month) {
        let Balance { volunteer, rank, points, bonus, runs, estimated_runs, streak } = balance;
        let profile = ledger.profile(volunteer).cloned().unwrap_or_default();
        let relayed = profile.relayed_for.is_some();
        let name =
            profile.nickname.as_ref().map_or(format!("{volunteer:.15}"), |it| it.to_string());
        table.row([
            rank.to_string(),
            if relayed { format!("{name} (relayed)") } else { name },
            or_dash(profile.github.as_ref()),
            points.rounded(2),
            runs.to_string(),
            estimated_runs.to_string(),
            streak.to_string(),
        ]);
        rows.push(json!({
            "rank": rank, "volunteer": volunteer.fingerprint(), "nickname": profile.nickname,
            "github": profile.github, "relayed": relayed, "points": points.decimal(),
            "bonus": bonus.decimal(), "runs": runs, "estimated_runs": estimated_runs,
            "streak": streak,
        }));
    }
    let month = month.map(|month| month.to_string());
    let json = json!({"log_size": ledger.size(), "month": month, "rows": rows});
    context.ui.result(&json, || match rows.len() {
        0 => "Nobody has points: a sample earns them only if it was claimed".to_owned(),
        _ => table.to_string(),
    })
}

fn month(text: &str) -> std::result::Result<Month, &'static str> {
    let first = format!("{text}-01").parse::<jiff::civil::Date>();
    first
        .map(|day| Month::new(day.year(), day.month()))
        .map_err(|_| "it is a month, such as 2026-09")
}
