//! One row of the board, task by task.

use benchproof_analysis as analysis;
use benchproof_analysis::Figures;
use benchproof_analysis::words::{measure, percent, spaced};
use benchproof_rules::records::{Measure, SubmissionId, Tier};
use benchproof_rules::{Fraction, RowTally, Run, Status};

use crate::cache::Cache;
use crate::page::{BOARD, Block, Cell, Page, Span, Table, Text, link, or_dash, plain, styled};
use crate::{Result, board, paths, words};

pub(crate) fn page(cache: &Cache<'_>, tier: Tier, row: &RowTally<'_>) -> Result<Page> {
    let tally = cache.tally(tier);
    let check = format!("export trials --tier {tier}");
    let mut page = Page::new(BOARD, words::contestant(&row.row.contestant), check);
    page.note(format!("On {}, {tier}: {}.", row.row.benchmark, words::policy(&tally.policy)));
    let figures = analysis::figures_alone(tally, row);
    page.add(Block::Facts(facts(&figures, &analysis::unit(tally, &row.row))));
    if let Some(decline) = &figures.decline {
        page.add(Block::Paragraph(vec![styled("bad", words::decline(decline))]));
    }
    if row.row.measure == Measure::Iq {
        page.add(Block::Charts(board::over_time(tally, &[figures]).into_iter().collect()));
    }

    let mut table = Table::new(&["Task", ">Mean", "~>Samples", "Runs, oldest first"]);
    for (task, cell) in &row.cells {
        let mut runs = Vec::new();
        for run in &cell.runs {
            runs.extend([shown(cache, run)?, plain(" ")]);
        }
        let mean = or_dash(cell.mean().map(|mean| mean.rounded(2)));
        table.row([plain(task).into(), mean.into(), plain(cell.samples).into(), Cell::Text(runs)]);
    }
    page.heading("Tasks");
    page.note("Each run is shown by its reward, in brackets if newer samples have pushed it out.");
    page.add(Block::Table(table));
    Ok(page)
}

fn shown(cache: &Cache<'_>, run: &Run<'_>) -> Result<Span> {
    let reward = run.reward.map(|reward| {
        if reward.is_zero() || reward.is_one() { reward.decimal() } else { reward.rounded(2) }
    });
    let (class, text) = match (run.status, reward) {
        (Status::Sample, Some(text)) => (if text == "0" { "run bad" } else { "run good" }, text),
        (_, Some(text)) => ("run soft", format!("({text})")),
        (status, None) => ("run warn", spaced(status)),
    };
    let has_page = match cache.import(run.index)? {
        Some(import) => import.trials.get(run.part).is_some_and(|trial| trial.evidence.is_some()),
        None => cache.archive.ledger().submission(SubmissionId::new(run.id)).is_some(),
    };
    Ok(if has_page { link(paths::run(run.id, run.part), text) } else { plain(text) }.class(class))
}

fn facts(figures: &Figures<'_>, unit: &Fraction) -> Vec<(&'static str, Text)> {
    let Figures { row, spending, .. } = figures;
    let score = |score: &Option<Fraction>| score.as_ref().map(|score| words::score(score, unit));
    let joined = |parts: Vec<String>| (!parts.is_empty()).then(|| parts.join(", "));
    let left_out = figures.left_out().map(words::left_out);
    let versions =
        figures.agent_versions.iter().map(|(version, samples)| format!("{version} ({samples})"));
    let facts = [
        (measure(row.measure), score(&figures.score)),
        (
            "95% interval, by task",
            figures.interval.map(|interval| words::interval((interval.low, interval.high), unit)),
        ),
        (
            "Samples",
            Some(format!(
                "{}, on {} of {} tasks",
                words::samples(figures),
                row.tasks,
                figures.benchmark_tasks
            )),
        ),
        ("Provisional, so not ranked", figures.provisional.map(|why| why.to_string())),
        ("Left out", joined(left_out.collect())),
        (
            "If errors and abandoned runs were 0",
            score(&figures.score_with_errors)
                .filter(|_| figures.score_with_errors != figures.score),
        ),
        (
            "Passed within k runs",
            figures
                .pass_at_k
                .filter(|_| figures.k > 1)
                .map(|share| format!("{} (k = {})", percent(share), figures.k)),
        ),
        ("Listed tests that passed", figures.partial.map(percent)),
        ("Agent versions", joined(versions.collect())),
        ("Cost of a run", spending.usd.as_ref().map(words::usd)),
        ("Cost index", spending.cost_index.map(|index| format!("{index:.1}"))),
        ("Minutes", spending.minutes.map(|minutes| format!("{minutes:.1}"))),
        ("Steps", spending.steps.map(|steps| format!("{steps:.0}"))),
        ("Tokens", spending.tokens.map(|tokens| format!("{tokens:.0}"))),
        ("Cache hit rate", spending.cache_hit_rate.map(percent)),
    ];
    facts.into_iter().filter_map(|(name, value)| Some((name, vec![plain(value?)]))).collect()
}
