//! The second book: points.

use benchproof_rules::{Balance, Ledger};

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
        for Balance { rank, volunteer, points, runs, streak, .. } in ledger.points(month) {
            let github = ledger.profile(volunteer).and_then(|profile| profile.github.as_ref());
            let name = words::key(ledger, volunteer);
            table.row([
                plain(rank),
                plain(name),
                or_dash(github),
                plain(points.rounded(1)),
                plain(runs),
                plain(streak),
            ]);
        }
        page.heading(title);
        page.table_or(table, "Nobody has earned points yet.");
    }
    page
}
