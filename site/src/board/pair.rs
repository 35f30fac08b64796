//! Two rows, and the tasks on which they differ.

use benchproof_analysis::{self as analysis, Comparison, TaskMeans};
use benchproof_formats::count;
use benchproof_rules::records::Tier;

use super::sheet::{Sheet, SheetRow};
use super::task::chips;
use crate::cache::Cache;
use crate::page::{Block, Cell, Page, Table, link, parts, plain, styled};
use crate::paths::{Key, Place};
use crate::plan::Plan;
use crate::{Result, numbers, words};

const TASKS_PER_PART: usize = 500;

/// Each has room for every task to differ. A part that turns out empty is not written.
pub(super) fn plan(sheet: &Sheet<'_>, digests: &[u64], plan: &mut Plan) {
    let rows = || sheet.leading().iter().zip(digests);
    for (a, of_a) in rows() {
        for (b, of_b) in rows().filter(|(b, _)| a.key < b.key) {
            let parts = parts(a.runs.cells.len().min(b.runs.cells.len()), TASKS_PER_PART);
            plan.stamped(Place::pair(sheet.tier, a.key, b.key), parts, (of_a, of_b));
        }
    }
}

pub(crate) fn page(
    cache: &Cache<'_>,
    tier: Tier,
    [a, b]: [Key; 2],
    part: usize,
) -> Result<Option<Page>> {
    let (Some((sheet, a)), Some((other, b))) = (cache.row(tier, a), cache.row(tier, b)) else {
        return Ok(None);
    };
    if sheet.key != other.key || a.key == b.key {
        return Ok(None);
    }
    let rows = if a.figures.score >= b.figures.score { [a, b] } else { [b, a] };
    let [a, b] = rows.map(SheetRow::contestant);
    let all = analysis::compare(cache.derived.view(tier), [a, b], true);
    let comparison = all.iter().find(|it| it.benchmark == sheet.benchmark);

    let [first, second] = [a, b].map(|who| words::quoted(&who.to_string()));
    let command = comparison.map(|_| format!("compare --tasks -- {first} {second}"));
    let title = words::told_apart(&[a, b]).join(" against ");
    let mut page =
        Page::new(title, cache.check_board(tier, sheet.benchmark, command)?).under(sheet.trail());
    page.note_tier(tier);
    let Some(comparison) = comparison else {
        page.say("They have samples of no task in common.");
        return Ok(Some(page));
    };
    let differing = comparison.differing.as_deref().unwrap_or_default();
    let Some(range) = page.part(differing.len(), TASKS_PER_PART, part) else { return Ok(None) };
    add_summary(&mut page, sheet, rows, comparison);

    let (runs, shown) = (cache.runs(tier)?, 2 * range.len());
    let mut table =
        Table::new(&["Task", "Ahead?", ">A", ">B", "~A's runs", "~B's runs"]).named("tasks");
    for TaskMeans { task, a, b } in &differing[range] {
        let of_row = |row: &SheetRow<'_>| {
            let own = row.runs.cells.get(task).into_iter().flat_map(|cell| cell.sampled());
            let listed = own.flat_map(|run| runs.at(run.place()));
            let listed: Vec<_> = listed.filter(|run| run.benchmark == sheet.benchmark).collect();
            Cell::Text(chips(&listed, shown))
        };
        let words = [
            link(Place::task(tier, sheet.benchmark, task), task),
            plain(if a.0 > b.0 { "A" } else { "B" }),
            plain(numbers::reward(&a.0)),
            plain(numbers::reward(&b.0)),
        ];
        table.row(words.map(Cell::from).into_iter().chain(rows.map(of_row)));
    }
    page.heading("Tasks on which they differ");
    page.add(Block::Pager);
    page.table_or(table, "There is none.");
    Ok(Some(page))
}

fn add_summary(
    page: &mut Page,
    sheet: &Sheet<'_>,
    rows: [&SheetRow<'_>; 2],
    comparison: &Comparison<'_>,
) {
    let Comparison { a, b, a_ahead, b_ahead, tasks, difference, interval, .. } = comparison;
    let figure = |value| numbers::estimate(value, &sheet.unit);
    let (class, verdict) = match interval {
        Some(it) if it.low > 0.0 => ("good", "A is ahead."),
        Some(it) if it.high < 0.0 => ("good", "B is ahead."),
        Some(_) => ("warn", "These tasks do not tell them apart."),
        None => ("warn", "The difference is the same on every task."),
    };
    let margin = interval
        .map(|it| format!(", with a 95% interval of {} to {}", figure(it.low), figure(it.high)));
    let (tasks, difference) = (count(*tasks, "task"), figure(difference.0));
    let detail =
        format!(" Over {tasks} in common, A − B is {difference}{}.", margin.unwrap_or_default());
    page.add(Block::Verdict(class, vec![styled("score", verdict), plain(detail)]));

    let mut table = Table::new(&["", "Row", &format!(">{}", sheet.measure), ">Tasks ahead"]);
    for (letter, row, side, ahead) in [("A", rows[0], a, a_ahead), ("B", rows[1], b, b_ahead)] {
        let score = plain(numbers::score(&side.score.value.0, &sheet.unit));
        table.row([
            vec![styled("score", letter)],
            sheet.name_of(row),
            vec![score],
            vec![plain(ahead)],
        ]);
    }
    page.table(table);
    page.note(
        "Each task that both have run weighs the same. Pairing by task takes the tasks' own \
         difficulty out, so it can tell apart rows whose intervals overlap on the board.",
    );
}
