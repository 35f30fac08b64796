use benchproof_analysis::search::{Found, Query, search};
use benchproof_rules::{Fraction, Run};

use crate::context::Context;
use crate::failure::Result;
use crate::results::{ViewArgs, reported_hint};
use crate::table::or_dash;
use crate::ui::count;

/// Find steps in the runs' trajectories
///
/// It looks through reasoning, messages, tool calls and their results, in every run, sample or
/// not. Each hit names the run, for `show` and `store checkout`, and the step.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A regular expression
    #[arg(required_unless_present = "tool")]
    pattern: Option<String>,
    /// Only in calls of this tool, and their results
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Only in runs of this model
    #[arg(long, value_name = "M")]
    model: Option<String>,
    /// Only in runs with this reward, or one in a range such as 0..0.5
    #[arg(long, value_name = "R", value_parser = rewards)]
    reward: Option<(Fraction, Fraction)>,
    /// Ignore letter case
    #[arg(short, long)]
    ignore_case: bool,
    /// Take the pattern as plain text
    #[arg(short = 'F', long)]
    fixed_strings: bool,
    /// List at most N steps. All are counted
    #[arg(short = 'n', long, value_name = "N", default_value = "100")]
    limit: usize,
    #[command(flatten)]
    view: ViewArgs,
}

fn rewards(text: &str) -> std::result::Result<(Fraction, Fraction), &'static str> {
    let (low, high) = text.split_once("..").unwrap_or((text, text));
    let range = Fraction::from_decimal(low).ok().zip(Fraction::from_decimal(high).ok());
    range
        .filter(|(low, high)| low <= high && *high <= Fraction::one())
        .ok_or("expected a reward from 0 to 1, or LOW..HIGH")
}

pub(super) fn run(context: &Context, mut args: Args) -> Result {
    let pattern = args.pattern.as_deref().unwrap_or_default();
    let query = Query::new(pattern, args.fixed_strings, args.ignore_case, args.tool)?;
    args.view.rows.extend(args.model.clone().filter(|_| args.view.rows.is_empty()));
    let archive = context.archive()?;
    let ledger = args.view.ledger(&archive)?;
    let view = args.view.view(context, &ledger)?;
    let is_wanted = |run: &Run<'_>| {
        let in_range = |(low, high): &(Fraction, Fraction)| {
            run.reward.is_some_and(|it| low <= it && it <= high)
        };
        args.reward.as_ref().is_none_or(in_range)
            && args
                .model
                .as_deref()
                .is_none_or(|model| run.contestant.model.as_deref() == Some(model))
    };
    let found = search(&archive, &view, &query, is_wanted, args.limit)?;
    reported_hint(&view).inspect(|hint| context.ui.note(hint));
    if found.unreadable_runs > 0 {
        let runs = count(found.unreadable_runs, "run");
        context.ui.warn(format!(
            "{runs} could not be searched: withheld, removed, too large or not ATIF"
        ));
    }
    context.ui.result(&found, || text(&found))
}

fn text(found: &Found<'_>) -> String {
    let mut text = String::new();
    for hits in found.hits.chunk_by(|a, b| a.id == b.id) {
        let run = &hits[0];
        let part = run.id.find(':').map_or("", |at| &run.id[at..]);
        let reward = or_dash(run.reward.as_ref().map(|it| it.0.decimal()));
        text +=
            &format!("{:.12}{part}  {}  {}  reward {reward}\n", run.id, run.task, run.contestant);
        for step in hits.iter().map(|hit| &hit.step) {
            let tool = step.tool.as_ref().map(|tool| format!(" of {tool}")).unwrap_or_default();
            text += &format!("  step {}, {}{tool}: {}\n", step.step, step.within, step.excerpt);
        }
    }
    let (steps, runs) = (count(found.matching_steps, "step"), count(found.searched_runs, "run"));
    let more = if found.hits.len() < found.matching_steps { "; --limit lists more" } else { "" };
    let without = Some(found.runs_without_trajectory).filter(|runs| *runs > 0);
    let without = without.map(|runs| format!("; no trajectory in {runs} more")).unwrap_or_default();
    text + &format!("{steps} in {} of {runs}{without}{more}", found.matching_runs)
}
