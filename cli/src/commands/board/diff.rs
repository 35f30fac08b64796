use std::path::PathBuf;

use benchproof_analysis::board_diff::{
    BoardDiff, BoardState, Cause, CausingEntry, RowDiff, RowState, RowStep, RunGroup, RunState,
};
use benchproof_analysis::words::Scale;
use benchproof_analysis::words::spaced;
use benchproof_analysis::{Decimal, Moment, ledger_at};
use benchproof_rules::Ledger;
use benchproof_rules::records::Measure;

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::results::{ViewArgs, moment, reported_hint};
use crate::table::or_dash;
use crate::ui::count;

const ENTRIES_SHOWN: usize = 6;

/// Explain each change in a row by the entries or the rule that caused it
///
/// With FROM, it compares two moments of the log, and --policy applies to both. With --policy
/// alone, it compares the policy in force with that one. With neither, it starts from the last
/// published board.
#[derive(clap::Args)]
pub(super) struct Args {
    /// The earlier log size or date
    #[arg(value_parser = moment)]
    from: Option<Moment>,
    /// The later one [default: now]
    #[arg(value_parser = moment)]
    to: Option<Moment>,
    /// The rules of the earlier board alone
    #[arg(long, value_name = "FILE")]
    from_policy: Option<PathBuf>,
}

pub(super) fn run(context: &Context, asked: &ViewArgs, args: Args) -> Result {
    if args.to.is_some() && asked.at.is_some() {
        return Err(Failure::input("TO and --at both name the later board; give one"));
    }
    let archive = context.archive()?;
    let new = ledger_at(&archive, args.to.or(asked.at))?;
    asked.check_benchmark(&new)?;
    let earlier = match args.from {
        None if asked.policy.is_some() || args.from_policy.is_some() => None,
        from => Some(ledger_at(&archive, Some(from.map_or_else(|| published(&new), Ok)?))?),
    };
    let old = earlier.as_deref().unwrap_or(&new);
    if old.size() > new.size() {
        return Err(Failure::input("FROM is later than TO"));
    }
    let shared = asked.policy.as_deref().filter(|_| args.from.is_some());
    let before = old.tally(&asked.policy_from(args.from_policy.as_deref().or(shared), old)?);
    let after = asked.view(context, &new)?;
    if after.tally.selection.is_some() {
        return Err(Failure::input(
            "`board diff` explains whole boards, and no selection of rows or tasks",
        ));
    }
    let diff = BoardDiff::new(&archive, &before, &after, asked.policy.is_none());
    context.ui.result(&diff, || {
        let mut parts = vec![heading(&diff)];
        parts.extend(diff.rows.iter().map(|row| row_text(&diff, row)));
        parts.extend(composite_text(&diff));
        if diff.rows.is_empty() && diff.composite.is_empty() {
            parts.push("No row changed.".to_owned());
        }
        parts.extend(reported_hint(&after));
        parts.join("\n\n")
    })
}

fn published(ledger: &Ledger) -> Result<Moment> {
    Moment::last_published(ledger).ok_or_else(|| {
        Failure::input("no board has been published, so there is none to start from")
            .hint("give an earlier log size or date, or --policy FILE")
    })
}

fn heading(diff: &BoardDiff<'_>) -> String {
    let (old, new) = (&diff.from, &diff.to);
    let mut text = format!("Log size {} -> {}", old.log_size, new.log_size);
    let rules: Vec<_> =
        diff.rules().iter().map(|(key, [old, new])| format!("{key} {old} -> {new}")).collect();
    if !rules.is_empty() {
        text += &format!("\nPolicy: {}{}", rules.join(", "), by(&diff.policy_entries));
    }
    if old.combined != new.combined && !old.combined.is_empty() {
        let [old, new] = [old, new].map(|board| board.combined.join(", "));
        text += &format!("\nBenchmarks in the composite: [{old}] -> [{new}]");
    }
    text
}

fn row_text(diff: &BoardDiff<'_>, row: &RowDiff<'_>) -> String {
    let (before, after) = (state(&row.before, &diff.from), state(&row.after, &diff.to));
    let causes = row.causes.iter().flat_map(|step| step_lines(diff, step));
    let causes: String = causes.map(|line| format!("\n  {line}")).collect();
    format!("{}: {}: {before} -> {after}{causes}", row.benchmark, row.contestant)
}

fn state(row: &Option<RowState>, board: &BoardState) -> String {
    let Some(row) = row else { return "no row".to_owned() };
    let score = row.score().map(|score| Scale::new(row.measure, &board.policy).exact(score));
    format!("{} ({})", or_dash(score), count(row.samples, "sample"))
}

fn step_lines(diff: &BoardDiff<'_>, step: &RowStep<'_>) -> Vec<String> {
    match &step.cause {
        Cause::Measure { entries } => vec![format!("the measure changed{}", by(entries))],
        Cause::Rule { key, .. } => {
            let [old, new] = diff.rules().remove(key).unwrap_or_default();
            // The scale is changed last, so every other step is still on the old one.
            let later = if *key == "scale" { &diff.to } else { &diff.from };
            let (before, after) = (state(&step.before, &diff.from), state(&step.after, later));
            vec![format!("the rule {key} {old} -> {new}: {before} -> {after}")]
        }
        Cause::Entries { runs } => RunGroup::all_of(runs).into_iter().map(runs_line).collect(),
    }
}

fn runs_line(group: RunGroup<'_>) -> String {
    let side = |state: Option<RunState>, absent: &str| {
        let Some(RunState { status, reward }) = state else { return absent.to_owned() };
        let what = if group.tasks.len() > 1 { "rewards sum to" } else { "reward" };
        let reward = reward.map(|sum| format!(" ({what} {})", sum.0.decimal()));
        spaced(status) + &reward.unwrap_or_default()
    };
    let runs = match group.tasks[..] {
        [task] => format!("1 run of {task}"),
        _ => count(group.tasks.len(), "run"),
    };
    let (before, after) = (side(group.before, "new"), side(group.after, "gone"));
    format!("{runs}: {before} -> {after}{}", by(&group.entries))
}

fn by(entries: &[CausingEntry]) -> String {
    let named = entries.iter().take(ENTRIES_SHOWN).map(|it| {
        let means = it.means.map(|means| format!(" ({means})")).unwrap_or_default();
        format!("{} #{}{means}", it.kind, it.index)
    });
    let named = named.collect::<Vec<_>>().join(", ");
    match entries.len() {
        0 => String::new(),
        1..=ENTRIES_SHOWN => format!(", by {named}"),
        all => format!(", by {named} and {} more", all - ENTRIES_SHOWN),
    }
}

/// `None` if it would only repeat one benchmark's rows.
fn composite_text(diff: &BoardDiff<'_>) -> Option<String> {
    let iq = |iq: &Option<Decimal>, board: &BoardState| {
        or_dash(iq.as_ref().map(|iq| Scale::new(Measure::Iq, &board.policy).exact(&iq.0)))
    };
    let lines = diff.composite.iter().map(|row| {
        let (before, after) = (iq(&row.before, &diff.from), iq(&row.after, &diff.to));
        format!("Composite: {}: {before} -> {after}", row.contestant)
    });
    let combines = [&diff.from, &diff.to].iter().any(|board| board.combined.len() > 1);
    (combines && !diff.composite.is_empty()).then(|| lines.collect::<Vec<_>>().join("\n"))
}
