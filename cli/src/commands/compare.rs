use std::collections::BTreeSet;

use benchproof_analysis as analysis;
use benchproof_analysis::Comparison;
use benchproof_rules::Tally;
use benchproof_rules::records::Contestant;
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::results::{Scale, View, columns, is_named, no_row};
use crate::table::Table;
use crate::ui::count;

/// Compare two rows on the tasks that both have run
///
/// Pairing by task takes the tasks' own difficulty out, so it tells apart rows whose intervals
/// overlap on the board.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A model, or as much of agent/model/effort as names one row
    a: String,
    /// The row to subtract
    b: String,
    /// List the tasks on which they differ
    #[arg(long)]
    tasks: bool,
    #[command(flatten)]
    view: View,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let (archive, view) = (context.archive()?, &args.view);
    let ledger = view.ledger(&archive)?;
    let tally = view.tally(context, &ledger)?;
    let (a, b) = (find(view, &tally, &args.a)?, find(view, &tally, &args.b)?);

    let (mut json, mut text) = (Vec::new(), Vec::new());
    let benchmarks = tally.rows.chunk_by(|a, b| a.row.benchmark == b.row.benchmark);
    for rows in benchmarks {
        let [ours, theirs] = [a, b].map(|who| rows.iter().find(|it| it.row.contestant == *who));
        if let (Some(ours), Some(theirs)) = (ours, theirs)
            && view.shows(&ours.row.benchmark)
            && let Some(comparison) = analysis::compare(&tally, ours, theirs)
        {
            let scale = Scale::new(ours.row.measure, &tally.policy);
            let mut item = as_json(&comparison, [a, b], scale);
            item["benchmark"] = json!(ours.row.benchmark);
            let mut said = as_text(&comparison, [a, b], scale);
            if args.tasks {
                let differing = || comparison.tasks.iter().filter(|(_, a, b)| a != b);
                let mut table = Table::new(&["Task", ">A", ">B"]);
                for (task, a, b) in differing() {
                    table.row([task.to_string(), a.rounded(2), b.rounded(2)]);
                }
                said += &format!("\n\n{table}");
                item["differing"] = differing()
                    .map(|(task, a, b)| json!({"task": task, "a": a.decimal(), "b": b.decimal()}))
                    .collect();
            }
            json.push(item);
            text.push(format!("{}: {said}", ours.row.benchmark));
        }
    }
    if json.is_empty() {
        return Err(Failure::input(format!("{a} and {b} have samples of no task in common")));
    }
    context.ui.result(&json, || text.join("\n\n"))
}

fn find<'a>(view: &View, tally: &'a Tally<'_>, name: &str) -> Result<&'a Contestant> {
    let shown = tally.rows.iter().filter(|it| view.shows(&it.row.benchmark));
    let named: BTreeSet<_> =
        shown.map(|it| &it.row.contestant).filter(|who| is_named(who, name)).collect();
    let in_full = named.iter().find(|who| who.to_string() == name);
    match (in_full, named.first()) {
        (Some(who), _) => Ok(who),
        (_, Some(who)) if named.len() == 1 => Ok(who),
        (_, None) => Err(no_row(view, tally, name)),
        _ => {
            let names: Vec<String> = named.iter().map(ToString::to_string).collect();
            Err(Failure::input(format!("{name:?} names {} rows", names.len()))
                .hint(format!("choose one of {}", names.join(", "))))
        }
    }
}

fn as_json(comparison: &Comparison<'_>, who: [&Contestant; 2], scale: Scale) -> Value {
    let [mut a, mut b] = who.map(columns::contestant);
    a[scale.field()] = comparison.a.decimal().into();
    b[scale.field()] = comparison.b.decimal().into();
    let interval = comparison.interval;
    json!({
        "a": a,
        "b": b,
        "tasks": comparison.tasks.len(),
        "difference": columns::float(comparison.difference),
        "interval_low": columns::float(interval.map(|it| it.low)),
        "interval_high": columns::float(interval.map(|it| it.high)),
        "standard_error": columns::float(interval.map(|it| it.standard_error)),
        "a_ahead": comparison.a_ahead,
        "b_ahead": comparison.b_ahead,
    })
}

fn as_text(comparison: &Comparison<'_>, [a, b]: [&Contestant; 2], scale: Scale) -> String {
    let mut table = Table::new(&["", "Row", &format!(">{}", scale.heading()), ">Tasks ahead"]);
    let Comparison { a_ahead, b_ahead, .. } = comparison;
    table.row(["A".into(), a.to_string(), scale.exact(&comparison.a), a_ahead.to_string()]);
    table.row(["B".into(), b.to_string(), scale.exact(&comparison.b), b_ahead.to_string()]);
    let verdict = match comparison.interval {
        None => "with no interval, as it is the same on every task".to_owned(),
        Some(it) => {
            let reading = match (it.low > 0.0, it.high < 0.0) {
                (true, _) => "A is ahead",
                (_, true) => "B is ahead",
                _ => "these tasks do not tell them apart",
            };
            format!("95% interval {}: {reading}", scale.range(it.low, it.high))
        }
    };
    let (tasks, difference) = (comparison.tasks.len(), scale.float(comparison.difference));
    format!("{} in common\n{table}\nA - B is {difference}, {verdict}", count(tasks, "task"))
}
