//! The volunteers' points.

use benchproof_analysis::{PointsRow, points};
use benchproof_rules::Ledger;

use crate::page::{Page, Table, VOLUNTEERS, or_dash, plain};
use crate::words;

pub(crate) fn page(ledger: &Ledger, now: u64) -> Page {
    let mut page = Page::new(VOLUNTEERS, "Volunteers", "points");
    page.note("Points are derived from the log, like the board. They reward the cost of a run, never its result.");
    let month = ledger.month_at(now);
    for (title, month) in
        [(format!("This month, {month}"), Some(month)), ("All time".to_owned(), None)]
    {
        let mut table =
            Table::new(&[">Rank", "Volunteer", "~GitHub", ">Points", ">Runs", "~>Streak in days"]);
        for row in points(ledger, month).rows {
            let PointsRow { rank, volunteer, nickname, github, points, runs, streak, .. } = row;
            let name = words::nicknamed(&volunteer, nickname.as_ref());
            table.row([
                plain(rank),
                plain(name),
                or_dash(github),
                plain(points.0.rounded(1)),
                plain(runs),
                plain(streak),
            ]);
        }
        page.heading(title);
        page.table_or(table, "Nobody has earned points yet.");
    }
    page
}
