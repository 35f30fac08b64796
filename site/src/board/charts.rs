//! Which rows go into a benchmark's charts, and which part of their history.

use benchproof_analysis::{self as analysis, Figures};

use super::sheet::{LEADING_ROWS, Sheet, SheetRow};
use crate::chart::{Line, Priced, Scatter, Trends};
use crate::page::{Block, Page};
use crate::{numbers, words};

const MOST_LINES: usize = 40;
const SHORTEST_LINE_SECONDS: u64 = 3600;

fn short_names(rows: &[SheetRow<'_>]) -> Vec<String> {
    words::told_apart(&rows.iter().map(SheetRow::contestant).collect::<Vec<_>>())
}

pub(super) fn add_against_cost(page: &mut Page, sheet: &Sheet<'_>, rows: &[SheetRow<'_>]) {
    let priced = |(row, name): (&SheetRow<'_>, String)| {
        let Figures { score, spending, on_frontier, rank, .. } = &row.figures;
        let (score, usd) = (score.as_ref()?, spending.cost()?.to_f64());
        let (who, shown) = (row.contestant(), numbers::score(score, &sheet.unit));
        Some(Priced {
            row: sheet.id_of(row),
            colour: words::colour(who),
            name,
            title: format!("{}: {shown} at {}", words::contestant(who), numbers::usd(usd)),
            usd,
            score: score.to_f64(),
            is_on_frontier: *on_frontier,
            is_provisional: rank.is_none(),
        })
    };
    let mut priced: Vec<_> = rows.iter().zip(short_names(rows)).filter_map(priced).collect();
    priced.sort_by_key(|row| !row.is_on_frontier);
    priced.truncate(LEADING_ROWS);
    let title = format!("{} against the cost of a run", sheet.measure);
    Scatter::new(title, priced, sheet.unit.to_f64())
        .into_iter()
        .for_each(|it| page.add(Block::Scatter(it)));
}

/// If there are too many rows, half of the room goes to those that fell most.
pub(super) fn add_over_time(page: &mut Page, sheet: &Sheet<'_>, rows: &[SheetRow<'_>]) {
    let line = |(row, name): (&SheetRow<'_>, String)| {
        let points = settled_history(sheet, row)?;
        Some(Line { row: sheet.id_of(row), colour: words::colour(row.contestant()), name, points })
    };
    let mut lines: Vec<Line> = rows.iter().zip(short_names(rows)).filter_map(line).collect();
    if lines.len() > MOST_LINES {
        lines[MOST_LINES / 2..].sort_by(|a, b| a.change().total_cmp(&b.change()));
        lines.truncate(MOST_LINES);
    }
    let title = format!("{} over time", sheet.measure);
    Trends::new(title, lines, &sheet.unit).into_iter().for_each(|it| page.add(Block::Trends(it)));
}

/// A row's first few runs give a score near 0 or full marks, which says nothing. So its line starts
/// once it has samples on 80% of its tasks, and needs a task that was run again after that.
fn settled_history(sheet: &Sheet<'_>, row: &SheetRow<'_>) -> Option<Vec<(u64, f64)>> {
    let spans = row.runs.cells.values().filter_map(|cell| {
        let times = || cell.runs.iter().filter(|run| run.reward.is_some()).map(|run| run.time);
        times().min().zip(times().max())
    });
    let mut spans: Vec<(u64, u64)> = spans.collect();
    spans.sort_unstable();
    let (start, _) = *spans.get((spans.len() * 4).div_ceil(5).checked_sub(1)?)?;
    spans.iter().find(|(first, last)| *last >= start.max(*first) + SHORTEST_LINE_SECONDS)?;
    let points = analysis::history(sheet.tally, row.runs).into_iter().filter(|it| it.time >= start);
    Some(points.map(|point| (point.time, point.score)).collect())
}
