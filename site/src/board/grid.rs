//! One benchmark's tasks by its rows, hardest task first.

use benchproof_formats::count;
use benchproof_rules::records::Tier;
use benchproof_rules::{Fraction, Label};

use super::sheet::{Sheet, SheetRow};
use crate::cache::Cache;
use crate::page::{Block, Cell, Page, Table, link, or_dash, parts, plain, styled};
use crate::paths::{Key, Place};
use crate::plan::Plan;
use crate::{Result, numbers, words};

const MOST_TASKS_PER_PART: usize = 1000;
const MOST_CELLS_PER_PART: usize = 20_000;

struct Difficulty<'a> {
    task: &'a Label,
    /// The rows that have a sample of it, and those that have one with a reward of 1.
    tried: usize,
    solved: usize,
    /// Over all samples.
    mean: Option<f64>,
}

fn tasks_per_part(sheet: Option<&Sheet<'_>>) -> usize {
    MOST_TASKS_PER_PART.min(MOST_CELLS_PER_PART / sheet.map_or(1, |it| it.leading().len()))
}

/// Each benchmark with its tasks, also those that are off the board.
fn benchmarks<'a>(cache: &Cache<'a>, tier: Tier) -> Result<Vec<(&'a Label, Vec<&'a Label>)>> {
    let names: Vec<_> = cache.runs(tier)?.tasks.keys().copied().collect();
    let groups = names.chunk_by(|a, b| a.0 == b.0);
    Ok(groups.map(|group| (group[0].0, group.iter().map(|(_, task)| *task).collect())).collect())
}

pub(super) fn plan(cache: &Cache<'_>, tier: Tier, plan: &mut Plan) -> Result<()> {
    for (benchmark, tasks) in benchmarks(cache, tier)? {
        let key = Key::of(&[benchmark]);
        plan.always(
            Place::Grid(tier, key),
            parts(tasks.len(), tasks_per_part(cache.sheet(tier, key))),
        );
    }
    Ok(())
}

pub(crate) fn page(cache: &Cache<'_>, tier: Tier, key: Key, part: usize) -> Result<Option<Page>> {
    let found = benchmarks(cache, tier)?.into_iter().find(|(name, _)| Key::of(&[name]) == key);
    let Some((benchmark, tasks)) = found else { return Ok(None) };
    let sheet = cache.sheet(tier, key);
    let trail = sheet.map_or(vec![link(Place::Board, "Leaderboard")], Sheet::trail);
    let title = format!("{benchmark}: tasks by rows");
    let mut page = Page::new(title, cache.check_board(tier, benchmark, None)?).under(trail);
    let Some(range) = page.part(tasks.len(), tasks_per_part(sheet), part) else { return Ok(None) };

    let (rows, leading) = sheet.map_or((&[][..], &[][..]), |it| (&it.rows[..], it.leading()));
    let mut tasks: Vec<_> = tasks.into_iter().map(|task| Difficulty::of(task, rows)).collect();
    let order = |it: &Difficulty<'_>| (it.tried == 0, it.solved);
    tasks.sort_by(|a, b| {
        order(a).cmp(&order(b)).then(a.mean.unwrap_or(0.0).total_cmp(&b.mean.unwrap_or(0.0)))
    });
    page.note_tier(tier);
    add_summary(&mut page, &tasks);
    if leading.len() < rows.len() {
        page.note(format!(
            "All {} rows are counted, and the first {} shown.",
            rows.len(),
            leading.len()
        ));
    }

    let mut table =
        Table::new(&["Task", "~=Solved by?", ">Rows", "~>Mean"]).named("tasks").class("grid");
    let names = words::told_apart(&leading.iter().map(SheetRow::contestant).collect::<Vec<_>>());
    for (row, name) in leading.iter().zip(names) {
        table.add_column(link(Place::Row(tier, row.key), name), "turned");
    }
    for it in &tasks[range] {
        let words = [
            link(Place::task(tier, benchmark, it.task), it.task),
            styled(if it.solved == 0 && it.tried > 0 { "bad" } else { "soft" }, it.solvers()),
            plain(format!("{}/{}", it.solved, it.tried)),
            or_dash(it.mean.map(numbers::share)),
        ];
        let squares =
            leading.iter().map(|row| square(row.runs.cells.get(it.task).and_then(|it| it.mean())));
        table.row(words.map(Cell::from).into_iter().chain(squares));
    }
    page.add(Block::Pager);
    page.table(table);
    Ok(Some(page))
}

fn add_summary(page: &mut Page, tasks: &[Difficulty<'_>]) {
    let by = |solvers| tasks.iter().filter(|it| it.solvers() == solvers).count();
    let tried = count(tasks.len() - by("untried"), "task");
    let says = format!(
        "Of {tried} with samples, nobody solves {}, and every row solves {}.",
        by("nobody"),
        by("all")
    );
    page.say(says);
    page.note(
        "A row solves a task if one of its samples has a reward of 1. Each square is a row's mean \
         reward: ✓ for 1, ✗ for 0, and blank with no sample. The best row is on the left.",
    );
}

fn square(mean: Option<Fraction>) -> Cell {
    match mean {
        None => Cell::Shaded("", String::new()),
        Some(mean) if mean.is_zero() => Cell::Shaded("none", "✗".to_owned()),
        Some(mean) if mean.is_one() => Cell::Shaded("full", "✓".to_owned()),
        Some(mean) => {
            let class = if mean.to_f64() < 0.5 { "little" } else { "much" };
            Cell::Shaded(class, numbers::reward(&mean).trim_start_matches('0').to_owned())
        }
    }
}

impl<'a> Difficulty<'a> {
    fn of(task: &'a Label, rows: &[SheetRow<'_>]) -> Self {
        let (mut tried, mut solved, mut sum, mut samples) = (0, 0, 0.0, 0);
        for cell in rows.iter().filter_map(|row| row.runs.cells.get(task)) {
            tried += usize::from(cell.samples > 0);
            solved +=
                usize::from(cell.sampled().any(|run| run.reward.is_some_and(Fraction::is_one)));
            (sum, samples) = (sum + cell.reward_sum.to_f64(), samples + cell.samples);
        }
        Self { task, tried, solved, mean: (samples > 0).then(|| sum / samples as f64) }
    }

    fn solvers(&self) -> &'static str {
        match self.solved {
            _ if self.tried == 0 => "untried",
            0 => "nobody",
            solved if solved == self.tried => "all",
            _ => "some",
        }
    }
}
