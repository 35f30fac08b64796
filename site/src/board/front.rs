//! The leaderboard: the composite, and each benchmark's rows with their charts.

use std::collections::BTreeSet;

use benchproof_analysis::words::rank_range;
use benchproof_analysis::{CompositeFigures, Figures};
use benchproof_formats::count;
use benchproof_rules::Fraction;
use benchproof_rules::records::{Contestant, Measure, Tier};

use super::charts;
use super::sheet::{Sheet, SheetRow, rank, swatch};
use crate::cache::Cache;
use crate::page::{
    Block, Cell, Check, Page, Table, link, or_dash, parts, plain, spaced_out, styled, tier_tag,
};
use crate::paths::{Key, Place, TIERS};
use crate::plan::Plan;
use crate::terms::{self, Fate};
use crate::{Result, numbers, words};

/// On a benchmark's own page, and on the front page for all benchmarks together.
const ROWS_PER_PART: usize = 300;
const FEWEST_ROWS: usize = 3;
/// On the front page.
const CHARTED_BENCHMARKS: usize = 3;
const MOST_COMPOSITE_COLUMNS: usize = 8;
const WHO: &str = "Model · effort · agent";

pub(super) fn plan(cache: &Cache<'_>, plan: &mut Plan) {
    plan.always(Place::Board, 1);
    for sheet in TIERS.iter().flat_map(|tier| cache.sheets(*tier)) {
        plan.always(Place::Rows(sheet.tier, sheet.key), parts(sheet.rows.len(), ROWS_PER_PART));
    }
}

pub(crate) fn page(cache: &Cache<'_>) -> Result<Page> {
    let sheets: Vec<_> = TIERS.iter().flat_map(|tier| cache.sheets(*tier)).collect();
    let mut check = Check { commands: Vec::new(), prints: Vec::new() };
    for tier in TIERS {
        if !cache.sheets(tier).is_empty() || (sheets.is_empty() && tier == cache.policy.tier) {
            check.commands.push(format!("board {}", cache.pinned(tier)));
            let name = if tier == Tier::Regraded { "regraded board" } else { "reported board" };
            check.prints.push((name, cache.board(tier)?.id));
        }
    }
    let mut page = Page::new("Leaderboard", check);
    page.note(format!(
        "IQ is {}. Open a row for its runs, their signed evidence, and a comparison with any other.",
        words::policy(&cache.policy)
    ));
    if sheets.is_empty() {
        page.note("There are no results yet.");
    }
    let most = (ROWS_PER_PART / sheets.len().max(1)).max(FEWEST_ROWS);
    for (number, sheet) in sheets.iter().enumerate() {
        if number == 0 || sheets[number - 1].tier != sheet.tier {
            add_composite(&mut page, cache, sheet.tier, most)?;
        }
        let title = vec![plain(format!("{} ", sheet.benchmark)), tier_tag(sheet.tier)];
        page.add(Block::Heading(title, Some(sheet.name())));
        if sheet.tier == Tier::Reported {
            page.note(terms::REPORTED);
        }
        let rows = &sheet.rows[..sheet.rows.len().min(most)];
        let has_charts = number < CHARTED_BENCHMARKS;
        let mut links = vec![link(Place::Grid(sheet.tier, sheet.key), "Tasks by rows")];
        if rows.len() < sheet.rows.len() || !has_charts {
            let all = format!("All {}, with charts", count(sheet.rows.len(), "row"));
            links.push(link(Place::Rows(sheet.tier, sheet.key), all));
        }
        page.add(Block::Links(links));
        add_rows(&mut page, sheet, rows);
        if has_charts {
            add_charts(&mut page, sheet, rows);
        }
    }
    Ok(page)
}

pub(crate) fn of_benchmark(
    cache: &Cache<'_>,
    tier: Tier,
    key: Key,
    part: usize,
) -> Result<Option<Page>> {
    let Some(sheet) = cache.sheet(tier, key) else { return Ok(None) };
    let mut page = Page::new(sheet.benchmark, cache.check_board(tier, sheet.benchmark, None)?)
        .under(vec![link(Place::Board, "Leaderboard")]);
    let Some(range) = page.part(sheet.rows.len(), ROWS_PER_PART, part) else { return Ok(None) };
    page.note_tier(tier);
    page.add(Block::Links(vec![link(Place::Grid(tier, key), "Tasks by rows")]));
    page.add(Block::Pager);
    add_rows(&mut page, sheet, &sheet.rows[range.clone()]);
    add_charts(&mut page, sheet, &sheet.rows[range]);
    Ok(Some(page))
}

fn add_charts(page: &mut Page, sheet: &Sheet<'_>, rows: &[SheetRow<'_>]) {
    if rows.iter().all(|row| row.figures.row.measure == Measure::Iq) {
        charts::add_against_cost(page, sheet, rows);
        charts::add_over_time(page, sheet, rows);
    }
}

fn add_composite(page: &mut Page, cache: &Cache<'_>, tier: Tier, most: usize) -> Result<()> {
    let board = &cache.board(tier)?.node;
    if !CompositeFigures::worth_showing(board) {
        return Ok(());
    }
    let rows = cache.sheets(tier).iter().flat_map(|sheet| &sheet.rows);
    let figures: Vec<Figures<'_>> = rows.map(|row| row.figures.clone()).collect();
    let (all, scale) = (CompositeFigures::of(board, &figures), &board.policy.scale);
    let [mut ranked, mut provisional] = [(); 2].map(|()| {
        let mut table = Table::new(&[">Rank", WHO, ">IQ", "~>95%", "~", ">Samples"]);
        let names = board.combined.iter().take(MOST_COMPOSITE_COLUMNS);
        names.for_each(|name| table.add_column(plain(name), "wide number named"));
        table.named(format!("{tier}-composite")).class("board")
    });
    for CompositeFigures { row, rank: own, parts, interval, .. } in all.iter().take(most) {
        let who = &row.contestant;
        let shown = rank(*own, all.iter().map(|it| it.rank));
        let mut cells = vec![
            or_dash(shown).class("soft").into(),
            vec![swatch(who), plain(words::contestant(who))].into(),
        ];
        cells.extend(score_cells(who, Some(&row.iq), *interval, scale));
        cells.push(plain(row.samples).into());
        cells.extend(parts.iter().take(MOST_COMPOSITE_COLUMNS).map(
            |Figures { row, score, .. }| {
                let score = score.as_ref().map(|score| numbers::score(score, scale));
                link(Place::row(tier, &row.benchmark, who), score.unwrap_or_default()).into()
            },
        ));
        if own.is_some() { ranked.row(cells) } else { provisional.row(cells) }
    }
    page.add(Block::Heading(vec![plain("Composite "), tier_tag(tier)], None));
    let names: Vec<&str> = board.combined.iter().map(|name| &**name).collect();
    let method = format!("The {} mean of {}.", board.policy.composite, names.join(", "));
    page.add(Block::Paragraph(vec![styled("soft", method)]));
    add_tables(page, ranked, provisional, "each is provisional in one of these benchmarks");
    if all.len() > most {
        page.note(format!("And {} more, which `benchproof board` lists.", all.len() - most));
    }
    Ok(())
}

fn add_tables(page: &mut Page, ranked: Table, provisional: Table, why: &str) {
    if !ranked.is_empty() {
        page.table(ranked.without_unknown_columns());
    }
    if !provisional.is_empty() {
        let says = styled("soft", format!(" These rows are not ranked: {why}."));
        page.add(Block::Paragraph(vec![styled("tag warn", "provisional"), says]));
        page.table(provisional.without_unknown_columns());
    }
}

fn add_rows(page: &mut Page, sheet: &Sheet<'_>, rows: &[SheetRow<'_>]) {
    let measure = format!(">{}", sheet.measure);
    let titles =
        [">Rank", "~>Range", WHO, &measure, ">95%", "~", "~>Samples", "~>Minutes", "~>Cost", "~="];
    let [mut ranked, mut provisional] =
        [(); 2].map(|()| Table::new(&titles).named(sheet.name()).class("board"));
    for row in rows {
        let table = if row.figures.rank.is_some() { &mut ranked } else { &mut provisional };
        table.row_called(sheet.id_of(row), cells(sheet, row));
    }
    let why = "they cover too few tasks, or have runs still to be settled";
    add_tables(page, ranked, provisional, why);
    for row in rows {
        if let Some(decline) = &row.figures.decline {
            let alert = format!(
                "{}: {}",
                words::contestant(row.contestant()),
                words::decline(decline, &sheet.unit)
            );
            page.add(Block::Paragraph(vec![styled("bad", alert)]));
        }
    }
    let left_out = rows.iter().flat_map(|row| row.figures.left_out());
    let fates: BTreeSet<Fate> = left_out.map(|(_, status)| status.into()).collect();
    let mut terms = vec![terms::RANK, terms::RANGE, terms::INTERVAL, terms::SAMPLES];
    terms.extend(
        rows.iter().any(|row| row.figures.spending.cost().is_some()).then_some(terms::COST),
    );
    terms.extend(rows.iter().any(|row| is_cost_stated(&row.figures)).then_some(terms::STATED));
    terms.extend(fates.into_iter().map(Fate::term));
    page.add(Block::Terms(terms));
}

fn is_cost_stated(Figures { spending, .. }: &Figures<'_>) -> bool {
    spending.usd.is_none() && spending.stated_usd.is_some()
}

fn cells(sheet: &Sheet<'_>, row: &SheetRow<'_>) -> Vec<Cell> {
    let figures @ Figures { score, interval, spending, .. } = &row.figures;
    // These stand under the name, where a phone has room for them too.
    let declining = figures.decline.map(|_| styled("tag bad", "declining"));
    let provisional = figures.provisional.map(|why| styled("tag warn", why));
    let left_out = figures.left_out().map(|(count, status)| {
        styled("tag soft", format!("{count} {}", Fate::from(status).name()))
    });
    let tags = spaced_out(declining.into_iter().chain(provisional).chain(left_out));
    let name = [sheet.name_of(row), vec![plain(" ")], tags].concat();

    let range = figures.rank_range.filter(|_| figures.ranked.pairs > 0).map(rank_range);
    let mut cells = vec![
        or_dash(sheet.rank_of(row)).class("soft").into(),
        or_dash(range).class("soft").into(),
        name.into(),
    ];
    let interval = interval.map(|it| (it.low, it.high));
    cells.extend(score_cells(row.contestant(), score.as_ref(), interval, &sheet.unit));
    let more = [
        plain(words::samples(figures)),
        or_dash(spending.minutes.map(|minutes| numbers::float(minutes, 1))),
        or_dash(spending.cost().map(|usd| numbers::usd(usd.to_f64()))),
        or_dash(is_cost_stated(figures).then_some("as stated")).class("soft"),
    ];
    cells.extend(more.map(Cell::from));
    cells
}

/// The score, its interval, and both as a picture.
fn score_cells(
    who: &Contestant,
    score: Option<&Fraction>,
    interval: Option<(f64, f64)>,
    unit: &Fraction,
) -> [Cell; 3] {
    let bar = score.map_or(Cell::Text(Vec::new()), |score| {
        let (score, unit) = (score.to_f64(), unit.to_f64());
        let (low, high) = interval.unwrap_or((score, score));
        Cell::bar(words::colour(who), [low, score, high].map(|it| it / unit))
    });
    [
        or_dash(score.map(|score| numbers::score(score, unit))).class("score").into(),
        or_dash(interval.map(|interval| numbers::interval(interval, unit))).class("soft").into(),
        bar,
    ]
}
