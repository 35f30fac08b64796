//! The volunteers' points, and who is banned.

use benchproof_analysis::{Banned, PointsRow, banned, points};
use benchproof_archive::Archive;

use crate::page::{Block, Page, Table, VOLUNTEERS, or_dash, plain};
use crate::{Result, words};

pub(crate) fn page(archive: &Archive, now: u64) -> Result<Page> {
    let ledger = archive.ledger();
    let mut page = Page::new(VOLUNTEERS, "Volunteers", "points");
    page.note("Points are derived from the log, like the board. They reward the cost of a run, never its result.");
    if ledger.rules().has_probation() {
        page.note("A new key is on probation. Its runs become samples, and earn their points, once an operator or a reviewer vouches for it.");
    }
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
    let mut table = Table::new(&["Volunteer", "Cause", "Reason", ">Entry"]);
    for Banned { volunteer, ban } in banned(archive)? {
        let cause = if ban.cheating { "cheating" } else { "revoked" };
        table.row([plain(volunteer), plain(cause), or_dash(ban.reason), plain(ban.index)]);
    }
    if !table.is_empty() {
        page.heading("Banned");
        page.add(Block::Table(table));
    }
    Ok(page)
}
