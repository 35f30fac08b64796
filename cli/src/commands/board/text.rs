//! The board as tables for a terminal.

use benchproof_analysis::words::Scale;
use benchproof_analysis::words::{percent, rank_range, spaced};
use benchproof_analysis::{CompositeFigures, Figures, Ranked};
use benchproof_rules::Status;
use benchproof_rules::records::{Contestant, Leaderboard, Measure, Policy};

use crate::table::{Table, or_dash};
use crate::ui::{count, timestamp};

const APART: &str = ": provisional, so not ranked";

/// A heading, and a cell for each row.
type Column = (String, Vec<Option<String>>);

fn column<T>(heading: &str, rows: &[T], cell: impl Fn(&T) -> Option<String>) -> Column {
    (heading.to_owned(), rows.iter().map(cell).collect())
}

/// Each row's rank and who it is, then `columns`. A column that is empty in every row is left out.
fn table<T>(rows: &[T], row: fn(&T) -> (Option<u64>, &Contestant), columns: Vec<Column>) -> String {
    let mut all = vec![
        column(">Rank", rows, |it| Some(row(it).0?.to_string())),
        column("Agent", rows, |it| Some(row(it).1.agent.to_string())),
        column("Model", rows, |it| row(it).1.model.as_ref().map(ToString::to_string)),
        column("Effort", rows, |it| row(it).1.effort.as_ref().map(ToString::to_string)),
    ];
    all.extend(columns);
    all.retain(has_content);
    let mut table = Table::new(&all.iter().map(|(heading, _)| &**heading).collect::<Vec<_>>());
    for at in 0..rows.len() {
        table.row(all.iter().map(|(_, cells)| or_dash(cells[at].as_ref())));
    }
    table.to_string()
}

fn has_content((_, cells): &Column) -> bool {
    cells.iter().any(Option::is_some)
}

/// The paragraphs of each benchmark.
pub(super) fn benchmarks(figures: &[Figures<'_>], policy: &Policy) -> Vec<String> {
    let mut parts = Vec::new();
    for rows in figures.chunk_by(|a, b| a.row.benchmark == b.row.benchmark) {
        let [first, ..] = rows else { continue };
        let scale = Scale::new(first.row.measure, policy);
        let title = format!("{} ({})", first.row.benchmark, count(first.benchmark_tasks, "task"));
        for rows in rows.chunk_by(|a, b| a.rank.is_some() == b.rank.is_some()) {
            let apart = if rows[0].rank.is_some() { "" } else { APART };
            let scores =
                table(rows, |it| (it.rank, &it.row.contestant), scores(rows, first.k, scale));
            let Ranked { pairs, differing_pairs, .. } = first.ranked;
            let differing = differing_pairs.filter(|_| pairs > 0 && apart.is_empty());
            let differing = differing.map(|it| {
                let verb = if it == 1 { "differs" } else { "differ" };
                format!("\n{it} of {} of rows {verb} beyond noise", count(pairs, "pair"))
            });
            parts.push(format!("{title}{apart}\n{scores}{}", differing.unwrap_or_default()));
        }

        let spending = spending(rows);
        if spending.iter().any(has_content) {
            let spending = table(rows, |it| (None, &it.row.contestant), spending);
            parts.push(format!("{}: mean of a sample\n{spending}", first.row.benchmark));
        }
        parts.extend(rows.iter().filter_map(|it| {
            let decline = it.decline?;
            Some(format!(
                "Decline: {} is {} below its {}-hour mean, as of {}. {}",
                it.row.contestant,
                scale.float(decline.fall),
                decline.hours,
                timestamp(decline.as_of),
                decline.reading()
            ))
        }));
    }
    parts
}

fn scores(rows: &[Figures<'_>], k: u64, scale: Scale) -> Vec<Column> {
    let filled = |text: String| Some(text).filter(|text| !text.is_empty());
    vec![
        column(&scale.heading(), rows, |it| {
            Some(or_dash(it.score.as_ref().map(|score| scale.exact(score))))
        }),
        column(">95% interval", rows, |it| it.interval.map(|it| scale.range(it.low, it.high))),
        column(">Rank range", rows, |it| {
            it.rank_range.filter(|_| it.ranked.pairs > 0).map(rank_range)
        }),
        column(">Samples", rows, |it| {
            let full = it.full_samples.map(|full| format!("/{full}")).unwrap_or_default();
            Some(format!("{}{full}", it.row.samples))
        }),
        column(">Tasks", rows, |it| Some(it.row.tasks.to_string())),
        column(&format!(">pass@{k}"), rows, |it| it.pass_at_k.map(percent)),
        column(">Partial", rows, |it| it.partial.map(percent)),
        column("Versions", rows, |it| {
            filled(it.agent_versions.keys().map(|it| &***it).collect::<Vec<_>>().join(", "))
        }),
        column("Left out", rows, |it| {
            let said = it.left_out().map(|(number, why)| match why {
                Status::Error => count(number, "error"),
                Status::Probation => format!("{number} on probation"),
                _ => format!("{number} {}", spaced(why)),
            });
            filled(said.collect::<Vec<_>>().join(", "))
        }),
        column(">Errors as 0", rows, |it| {
            let failed = it.row.left_out.errors + it.row.left_out.abandoned;
            it.score_with_errors.as_ref().filter(|_| failed > 0).map(|score| scale.exact(score))
        }),
        column("Provisional", rows, |it| it.provisional.map(|why| why.to_string())),
    ]
}

/// Scripted runs state only their time. It is left out if it rounds to 0 in every row.
fn spending(rows: &[Figures<'_>]) -> Vec<Column> {
    let places = |places: usize| move |number: f64| format!("{number:.places$}");
    let shows = |it: &Figures<'_>| it.spending.minutes.is_some_and(|minutes| minutes >= 0.05);
    let timed = rows.iter().any(shows);
    vec![
        column(">USD", rows, |it| {
            let usd = it.spending.usd.as_ref()?.rounded(3);
            let partly = it.spending.priced < it.row.samples;
            Some(if partly { format!("({} priced) {usd}", it.spending.priced) } else { usd })
        }),
        column(">USD as stated", rows, |it| {
            it.spending.stated_usd.as_ref().map(|usd| usd.rounded(3))
        }),
        column(">Minutes", rows, |it| it.spending.minutes.filter(|_| timed).map(places(1))),
        column(">Steps", rows, |it| it.spending.steps.map(places(1))),
        column(">Tokens", rows, |it| it.spending.tokens.map(places(0))),
        column(">Cache hits", rows, |it| it.spending.cache_hit_rate.map(percent)),
        column(">Cost index", rows, |it| it.spending.cost_index.map(places(2))),
        column("Frontier", rows, |it| it.on_frontier.then(|| "yes".to_owned())),
    ]
}

/// `None` if it would only repeat one benchmark.
pub(super) fn composite(rows: &[CompositeFigures<'_>], board: &Leaderboard) -> Option<String> {
    if rows.is_empty() || !CompositeFigures::worth_showing(board) {
        return None;
    }
    let scale = Scale::new(Measure::Iq, &board.policy);
    let (method, names) = (board.policy.composite, board.combined.join(", "));
    let parts = rows.chunk_by(|a, b| a.rank.is_some() == b.rank.is_some()).map(|rows| {
        let columns = vec![
            column(">IQ", rows, |it| Some(scale.exact(&it.row.iq))),
            column(">95% interval", rows, |it| it.interval.map(|it| scale.range(it.0, it.1))),
            column(">Samples", rows, |it| Some(it.row.samples.to_string())),
        ];
        let apart = if rows[0].rank.is_some() { "" } else { APART };
        let table = table(rows, |it| (it.rank, &it.row.contestant), columns);
        format!("Composite ({method}) of {names}{apart}\n{table}")
    });
    Some(parts.collect::<Vec<_>>().join("\n\n"))
}
