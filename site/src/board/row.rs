//! One row of the board, task by task.

use std::collections::BTreeSet;
use std::slice;

use benchproof_analysis::Figures;
use benchproof_formats::count;
use benchproof_rules::Fraction;
use benchproof_rules::records::Tier;

use super::charts;
use super::sheet::{LEADING_ROWS, Sheet, SheetRow, swatch};
use super::task::chips;
use crate::cache::Cache;
use crate::page::{Block, Cell, Page, Span, Table, link, or_dash, parts, plain, styled};
use crate::paths::{Key, Place};
use crate::plan::{Plan, digest};
use crate::terms::{self, Fate};
use crate::{Result, numbers, words};

const TASKS_PER_PART: usize = 500;
const MOST_AGENT_VERSIONS: usize = 20;

pub(super) fn plan(sheet: &Sheet<'_>, digests: &[u64], plan: &mut Plan) {
    let rivals = digest(sheet.leading().iter().map(|row| row.key).collect::<BTreeSet<_>>());
    for (row, runs) in sheet.rows.iter().zip(digests) {
        let shown = (runs, rivals, sheet.rank_of(row), format!("{:?}", row.figures));
        let parts = parts(row.runs.cells.len(), TASKS_PER_PART);
        plan.stamped(Place::Row(sheet.tier, row.key), parts, shown);
    }
}

pub(crate) fn page(cache: &Cache<'_>, tier: Tier, key: Key, part: usize) -> Result<Option<Page>> {
    let Some((sheet, row)) = cache.row(tier, key) else { return Ok(None) };
    let check = cache.check_board(tier, sheet.benchmark, None)?;
    let mut page = Page::new(words::contestant(row.contestant()), check).under(sheet.trail());
    let Some(range) = page.part(row.runs.cells.len(), TASKS_PER_PART, part) else {
        return Ok(None);
    };
    page.note_tier(tier);
    page.facts(facts(sheet, row));
    if let Some(decline) = &row.figures.decline {
        page.add(Block::Paragraph(vec![styled("bad", words::decline(decline, &sheet.unit))]));
    }
    let mut terms = vec![terms::RANK, terms::INTERVAL, terms::SAMPLES, terms::REWARD];
    terms.extend(row.figures.spending.cost_index.map(|_| terms::COST_INDEX));
    let fates: BTreeSet<Fate> = row.runs.runs().map(|run| run.status.into()).collect();
    terms.extend(fates.into_iter().filter(|fate| *fate != Fate::Sample).map(Fate::term));
    page.add(Block::Terms(terms));
    charts::add_over_time(&mut page, sheet, slice::from_ref(row));
    add_rivals(&mut page, sheet, row);

    let (runs, shown) = (cache.runs(tier)?, range.len());
    let mut table =
        Table::new(&["Task", ">Mean", "~>Samples", "Runs, oldest first"]).named("tasks");
    for (task, cell) in row.runs.cells.iter().take(range.end).skip(range.start) {
        let listed = cell.runs.iter().flat_map(|run| runs.at(run.place()));
        let listed: Vec<_> = listed.filter(|run| run.benchmark == sheet.benchmark).collect();
        table.row([
            link(Place::task(tier, sheet.benchmark, task), task).into(),
            or_dash(cell.mean().as_ref().map(numbers::reward)).into(),
            plain(cell.samples).into(),
            Cell::Text(chips(&listed, shown)),
        ]);
    }
    page.heading("Tasks");
    page.note("Each run is shown by its reward, in brackets if newer samples have pushed it out.");
    page.add(Block::Pager);
    page.table(table);
    Ok(Some(page))
}

/// By name, so that another row's new run leaves this page as it is.
fn add_rivals(page: &mut Page, sheet: &Sheet<'_>, row: &SheetRow<'_>) {
    let (own, mut rivals): (Vec<_>, Vec<_>) =
        sheet.leading().iter().partition(|it| it.key == row.key);
    if rivals.is_empty() {
        return;
    }
    page.section("compare", "Compare with");
    if own.is_empty() {
        page.note(format!(
            "Only the first {LEADING_ROWS} rows are compared here. `benchproof compare` takes any two."
        ));
        return;
    }
    rivals.sort_by_cached_key(|it| words::contestant(it.contestant()));
    let pair = |other: &&SheetRow<'_>| {
        let who = other.contestant();
        [swatch(who), link(Place::pair(sheet.tier, row.key, other.key), words::contestant(who))]
    };
    page.add(Block::Choices(rivals.iter().map(|other| pair(other).into()).collect()));
}

fn facts(sheet: &Sheet<'_>, row: &SheetRow<'_>) -> Vec<(&'static str, Option<Span>)> {
    let figures @ Figures { spending, .. } = &row.figures;
    let unit = &sheet.unit;
    let score = |score: &Option<Fraction>| score.as_ref().map(|score| numbers::score(score, unit));
    let joined = |parts: Vec<String>| (!parts.is_empty()).then(|| parts.join(", "));
    let left_out =
        figures.left_out().map(|(count, why)| format!("{count} {}", Fate::from(why).name()));
    let versions = figures.agent_versions.iter().take(MOST_AGENT_VERSIONS);
    let versions = versions.map(|(version, samples)| format!("{version} ({samples})"));
    let tasks = count(figures.benchmark_tasks, "task");
    let samples = format!("{}, on {} of {tasks}", words::samples(figures), figures.row.tasks);
    let pass_at_k = figures.pass_at_k.filter(|_| figures.k > 1).map(numbers::percent);
    let facts = [
        ("Rank", sheet.rank_of(row)),
        ("Provisional, so not ranked", figures.provisional.map(|why| why.to_string())),
        (sheet.measure, score(&figures.score)),
        ("95% interval", figures.interval.map(|it| numbers::interval((it.low, it.high), unit))),
        ("Samples", Some(samples)),
        ("Left out", joined(left_out.collect())),
        (
            "If errors and abandoned runs were 0",
            score(&figures.score_with_errors)
                .filter(|_| figures.score_with_errors != figures.score),
        ),
        ("Passed within k runs", pass_at_k.map(|share| format!("{share} (k = {})", figures.k))),
        ("Listed tests that passed", figures.partial.map(numbers::percent)),
        ("Agent versions", joined(versions.collect())),
        ("Cost of a run", spending.usd.as_ref().map(|usd| numbers::usd(usd.to_f64()))),
        ("Cost index", spending.cost_index.map(|index| numbers::float(index, 1))),
        ("Minutes", spending.minutes.map(|minutes| numbers::float(minutes, 1))),
        ("Steps", spending.steps.map(|steps| numbers::float(steps, 0))),
        ("Tokens", spending.tokens.map(|tokens| numbers::grouped(tokens.round() as u64))),
        ("Cost as stated", spending.stated_usd.as_ref().map(|usd| numbers::usd(usd.to_f64()))),
        ("Cache hit rate", spending.cache_hit_rate.map(numbers::percent)),
    ];
    facts.into_iter().map(|(name, value)| (name, value.map(plain))).collect()
}
