use std::collections::BTreeSet;

use benchproof_analysis::desk::{self, ListedRun, Volunteer};
use benchproof_archive::{Archive, lookup};
use benchproof_rules::records::Decision;

use crate::context::{Context, now};
use crate::failure::{Failure, Result};
use crate::named_key;
use crate::table::{Table, or_dash};

/// List what waits for a reviewer, show one submission, or decide
///
/// With an id alone, it shows the patch and what each flag saw.
/// `key grant NAME --role volunteer` vouches for a key on probation.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Submissions, grades or imports [default: list the queue]
    #[arg(value_name = "ID", group = "subject")]
    ids: Vec<String>,
    /// List all of one volunteer's runs: by nickname, fingerprint or key
    #[arg(long, value_name = "NAME", group = "subject", conflicts_with = "decision")]
    volunteer: Option<String>,
    /// List only the keys on probation
    #[arg(long, group = "subject", conflicts_with = "decision")]
    probation: bool,
    /// It counts in full, whatever its flags so far
    #[arg(long, group = "decision", requires = "ids")]
    restore: bool,
    /// It counts for nothing
    #[arg(long, group = "decision", requires = "ids")]
    void: bool,
    /// Void all that its volunteer has sent, and ban it. Restoring this submission undoes both
    #[arg(long, group = "decision", requires = "ids")]
    cheating: bool,
    /// Why. It is published
    #[arg(long, requires = "decision")]
    reason: Option<String>,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let (mut archive, ui) = (context.archive()?, &context.ui);
    let positions = args.ids.iter().map(|prefix| Ok(lookup::entry(&archive, prefix)?.0));
    let positions = positions.collect::<Result<BTreeSet<u64>>>()?;
    let decision = (args.restore.then_some(Decision::Restore))
        .or(args.void.then_some(Decision::Void))
        .or(args.cheating.then_some(Decision::Cheating));
    if let Some(decision) = decision {
        let said = (decision, args.reason.as_deref().unwrap_or_default());
        let decided = desk::decide(&mut archive, &context.key()?, &positions, said, now())?;
        ui.result(&decided, || &decided)
    } else if positions.len() > 1 {
        Err(Failure::input("several ids need a decision: --restore, --void or --cheating"))
    } else if let Some(index) = positions.first() {
        let examined = desk::examine(&archive, *index)?;
        ui.result(&examined, || format!("{}\n\n{examined}", runs_table(&examined.runs)))
    } else if let Some(name) = &args.volunteer {
        let volunteer = Volunteer::of(&archive, named_key::find(ui, &archive, name)?.key)?;
        ui.result(&volunteer, || format!("{volunteer}\n\n{}", runs_table(&volunteer.runs)))
    } else {
        list(context, &archive, args.probation)
    }
}

fn list(context: &Context, archive: &Archive, only_keys: bool) -> Result {
    let keys = desk::on_probation(archive)?;
    let mut table = Table::new(&["On probation", "GitHub", ">Runs", ">Flagged", "If vouched"]);
    for it in &keys {
        let (runs, flagged) = (it.runs.len().to_string(), it.flagged().to_string());
        table.row([it.name.to_string(), or_dash(it.github), runs, flagged, it.would_score()]);
    }
    let table = (!keys.is_empty()).then(|| table.to_string());
    if only_keys {
        return context.ui.result(&keys, || table.unwrap_or("No run is on probation".into()));
    }
    let runs = desk::queue(archive.ledger());
    context.ui.result(&runs, || {
        // Keys are free, so their runs must not bury those of vouched volunteers.
        let vouched = runs_table(runs.iter().filter(|run| !run.is_on_probation()));
        let text = format!("{vouched}\n\n{}", table.unwrap_or_default());
        if runs.is_empty() { "Nothing waits for review".into() } else { text.trim().to_owned() }
    })
}

/// Empty if there are no runs.
fn runs_table<'a>(runs: impl IntoIterator<Item = &'a ListedRun<'a>>) -> String {
    let headings =
        ["Submission", "Date", "Volunteer", "Task", "Model", ">Reward", "Standing", "Flags"];
    let (mut table, mut is_empty) = (Table::new(&headings), true);
    for run in runs {
        let if_vouched = run.if_vouched.map(|standing| format!(" (then {standing})"));
        table.row([
            run.submission.short(),
            format!("{:.10}", run.time),
            run.volunteer.to_string(),
            run.task.to_string(),
            run.contestant.to_string(),
            or_dash(run.reward.as_ref().map(|reward| reward.0.decimal())),
            format!("{}{}", run.standing, if_vouched.unwrap_or_default()),
            run.flags.join(", "),
        ]);
        is_empty = false;
    }
    if is_empty { String::new() } else { table.to_string() }
}
