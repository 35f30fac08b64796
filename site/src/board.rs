//! The leaderboard: each benchmark's rows, the composite, and their charts.

use benchproof_analysis as analysis;
use benchproof_analysis::{Board, CompositeFigures, Figures};
use benchproof_rules::records::{Leaderboard, Measure, Tier};
use benchproof_rules::{Fraction, Tally};

use crate::cache::Cache;
use crate::chart::{self, Chart, Priced};
use crate::page::{
    BOARD, Block, Cell, Page, Span, Table, Text, link, or_dash, plain, short, styled,
};
use crate::{Result, paths, words};

/// More series could not be told apart.
const CHARTED: usize = 8;
const POINTS_IN_A_LINE: usize = 200;

pub(crate) fn page(cache: &Cache<'_>) -> Result<Page> {
    let policy = cache.archive.ledger().policy();
    let id = Board::derive(cache.archive, cache.tally(policy.tier))?.id;
    let mut page = Page::new(BOARD, "Leaderboard", "board");
    page.note(format!("IQ is {}.", words::policy(&policy)));
    let opens = styled("soft", "Every row opens down to its signed evidence. This is board ");
    page.add(Block::Paragraph(vec![opens, short(id)]));
    if [Tier::Regraded, Tier::Reported].iter().all(|tier| cache.tally(*tier).rows.is_empty()) {
        page.note("There are no results yet.");
    }
    for tier in [Tier::Regraded, Tier::Reported] {
        let tally = cache.tally(tier);
        let figures = analysis::figures(tally, None);
        add_composite(&mut page, &analysis::leaderboard(cache.archive, tally), &figures);
        for rows in figures.chunk_by(|a, b| a.row.benchmark == b.row.benchmark) {
            add_benchmark(&mut page, tally, rows);
        }
    }
    Ok(page)
}

fn add_heading(page: &mut Page, title: &str, tier: Tier) {
    let tag = if tier == Tier::Regraded { "tag good" } else { "tag warn" };
    page.add(Block::Heading(vec![plain(format!("{title} ")), styled(tag, tier)]));
    if tier == Tier::Reported {
        page.note("Imported as someone stated them. No grader has replayed these.");
    }
}

fn add_composite(page: &mut Page, board: &Leaderboard, figures: &[Figures<'_>]) {
    if !CompositeFigures::worth_showing(board) {
        return;
    }
    let (tier, scale) = (board.policy.tier, &board.policy.scale);
    let [mut ranked, mut provisional] = [(); 2].map(|()| {
        let mut table = Table::new(&["Model · effort · agent", ">IQ", ">95%", "~", ">Samples"]);
        board.combined.iter().for_each(|name| table.add_column(name.to_string(), "wide number"));
        table
    });
    for CompositeFigures { row, rank, parts, interval } in CompositeFigures::of(board, figures) {
        let mut cells =
            vec![Cell::Text(ranked_name(rank, plain(words::contestant(&row.contestant))))];
        cells.extend(score_cells(Some(&row.iq), interval, scale));
        cells.push(plain(row.samples).into());
        cells.extend(parts.iter().filter_map(|Figures { row, score, .. }| {
            let path = paths::row(tier, &row.benchmark, &row.contestant);
            Some(link(path, words::score(score.as_ref()?, scale)).into())
        }));
        if rank.is_some() { ranked.row(cells) } else { provisional.row(cells) }
    }
    add_heading(page, "Composite", board.policy.tier);
    let names: Vec<&str> = board.combined.iter().map(|name| &**name).collect();
    page.note(format!("The {} mean of {}.", board.policy.composite, names.join(", ")));
    add_tables(page, ranked, provisional, "each is provisional in one of these benchmarks");
}

fn add_tables(page: &mut Page, ranked: Table, provisional: Table, why: &str) {
    if !ranked.is_empty() {
        page.add(Block::Table(ranked.without_unknown_columns()));
    }
    if !provisional.is_empty() {
        let says = styled("soft", format!(" These rows are not ranked: {why}."));
        page.add(Block::Paragraph(vec![styled("tag warn", "provisional"), says]));
        page.add(Block::Table(provisional.without_unknown_columns()));
    }
}

fn ranked_name(rank: Option<u64>, name: Span) -> Text {
    let rank = rank.map(|rank| styled("soft", format!("{rank}. ")));
    rank.into_iter().chain([name]).collect()
}

fn add_benchmark(page: &mut Page, tally: &Tally<'_>, rows: &[Figures<'_>]) {
    let Some(first) = rows.first() else { return };
    let unit = analysis::unit(tally, first.row);
    let measure = format!(">{}", analysis::words::measure(first.row.measure));
    let titles = [
        "Model · effort · agent",
        &measure,
        ">95%",
        "~",
        ">Samples",
        "~>Left out",
        "~>On probation",
        "~>Minutes",
        "~>Cost",
        "~Provisional",
    ];
    let (mut ranked, mut provisional) = (Table::new(&titles), Table::new(&titles));
    for figures in rows {
        let table = if figures.rank.is_some() { &mut ranked } else { &mut provisional };
        table.row(cells(figures, tally.policy.tier, &unit));
    }
    add_heading(page, &first.row.benchmark, tally.policy.tier);
    add_tables(
        page,
        ranked,
        provisional,
        "they cover too few tasks, or have runs still to be settled",
    );
    for figures in rows {
        let alert = |decline| {
            format!("{}: {}", words::contestant(&figures.row.contestant), words::decline(decline))
        };
        figures
            .decline
            .iter()
            .for_each(|decline| page.add(Block::Paragraph(vec![styled("bad", alert(decline))])));
    }
    if first.row.measure == Measure::Iq {
        let charts =
            [against_cost(rows, &unit), over_time(tally, &rows[..rows.len().min(CHARTED)])];
        page.add(Block::Charts(charts.into_iter().flatten().collect()));
    }
}

fn cells(figures: &Figures<'_>, tier: Tier, unit: &Fraction) -> Vec<Cell> {
    let Figures { row, score, interval, spending, .. } = figures;
    let mut name = ranked_name(
        figures.rank,
        link(paths::row(tier, &row.benchmark, &row.contestant), words::contestant(&row.contestant)),
    );
    if figures.decline.is_some() {
        name.extend([plain(" "), styled("tag bad", "declining")]);
    }
    let probation = row.left_out.probation;
    let left_out = figures.left_out().map(|(count, _)| count).sum::<u64>() - probation;
    let mut cells = vec![Cell::Text(name)];
    cells.extend(score_cells(score.as_ref(), interval.map(|it| (it.low, it.high)), unit));
    let more = [
        plain(words::samples(figures)),
        or_dash(Some(left_out).filter(|count| *count > 0)),
        or_dash(Some(probation).filter(|count| *count > 0)),
        or_dash(spending.minutes.map(|minutes| format!("{minutes:.1}"))),
        or_dash(spending.usd.as_ref().map(words::usd)),
        or_dash(figures.provisional),
    ];
    cells.extend(more.map(Cell::from));
    cells
}

/// The score, its interval, and both as a picture.
fn score_cells(
    score: Option<&Fraction>,
    interval: Option<(f64, f64)>,
    unit: &Fraction,
) -> [Cell; 3] {
    let bar = score.map_or(Cell::Text(Vec::new()), |score| {
        let (score, unit) = (score.to_f64(), unit.to_f64());
        let (low, high) = interval.unwrap_or((score, score));
        Cell::bar(low / unit, score / unit, high / unit)
    });
    [
        or_dash(score.map(|score| words::score(score, unit))).into(),
        or_dash(interval.map(|interval| words::interval(interval, unit))).class("soft").into(),
        bar,
    ]
}

fn against_cost(rows: &[Figures<'_>], unit: &Fraction) -> Option<Chart> {
    let priced = rows.iter().filter_map(|figures| {
        Some(Priced {
            name: words::contestant(&figures.row.contestant),
            usd: figures.spending.usd.as_ref()?.to_f64(),
            iq: figures.score.as_ref()?.to_f64(),
            on_frontier: figures.on_frontier,
        })
    });
    chart::against_cost(priced.collect(), unit.to_f64())
}

pub(crate) fn over_time(tally: &Tally<'_>, rows: &[Figures<'_>]) -> Option<Chart> {
    let series = rows.iter().filter_map(|figures| {
        let history = analysis::history(
            tally,
            tally.rows.iter().find(|it| std::ptr::eq(&it.row, figures.row))?,
        );
        // From the end, so that the line ends at the row's score.
        let thinned =
            history.iter().rev().step_by(history.len().div_ceil(POINTS_IN_A_LINE).max(1)).rev();
        Some((
            words::contestant(&figures.row.contestant),
            thinned.map(|point| (point.time as f64, point.score)).collect(),
        ))
    });
    chart::over_time(series.collect(), analysis::unit(tally, rows.first()?.row).to_f64())
}
