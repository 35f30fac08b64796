use std::path::{Path, PathBuf};

use benchproof_analysis::outside_window;
use benchproof_archive::{EqualRows, ImportCounts, ImportPlan};
use benchproof_formats::reported::{
    Collected, Collection, Discrepancy, Keep, Mapping, Options, label,
};
use benchproof_objects::Id;
use benchproof_rules::Label;
use benchproof_rules::records::{Kind, Tier};
use serde::Serialize;

use crate::context::{Context, now};
use crate::failure::{About, Failure, Result, with_causes};
use crate::ui::count;

const SKIPPED_SHOWN: usize = 50;

/// Add results that others report: tables, job folders, logs or published leaderboards
///
/// It reads Harbor, Pier, Terminal-Bench 1, Inspect, SWE-bench, SWE-bench Pro and Every Eval Ever.
/// A table is CSV, JSON or .xlsx, with the columns `task`, `model` and `reward`, or a matrix of
/// tasks and models. Importing something again adds only what is new. No grader checks these
/// results, so they show only under `board --tier reported`.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Files or folders, which may be packed as gzip, tar or zip; `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// It is made if it is new. Of a source with several boards, it picks the one of that name
    #[arg(long, value_name = "NAME")]
    benchmark: Label,
    /// The agent, where a source names none
    #[arg(long, value_name = "A", value_parser = label)]
    agent: Option<Label>,
    /// The model, where a source names none
    #[arg(long, value_name = "M", value_parser = label)]
    model: Option<Label>,
    /// The reasoning level, where a source names none
    #[arg(long, value_name = "E", value_parser = label)]
    effort: Option<Label>,
    /// Which heading of a table is which column, such as reward=Outcome
    #[arg(long = "column", value_name = "COLUMN=HEADING")]
    columns: Vec<Mapping>,
    /// Where a trial has a trajectory, leave out the agent's raw logs and recordings
    #[arg(long)]
    no_agent_logs: bool,
    /// Take each table row that equals one in the benchmark to be that trial
    #[arg(long, conflicts_with = "all_new")]
    only_new: bool,
    /// Take every table row to be a new trial
    #[arg(long)]
    all_new: bool,
    /// Say what would be added, and add nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct Output<'a> {
    benchmark: &'a Label,
    #[serde(flatten)]
    counts: ImportCounts,
    skipped: Vec<String>,
    discrepancies: Vec<Discrepancy>,
    entries: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    id: Id,
    index: u64,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let Args { benchmark, agent, model, effort, columns, .. } = args;
    let agent_logs = !args.no_agent_logs;
    let options = Options { agent, model, effort, columns, agent_logs, ..Options::new(&benchmark) };
    let equal_rows = match (args.only_new, args.all_new) {
        (true, _) => EqualRows::Known,
        (_, true) => EqualRows::New,
        _ => EqualRows::Decide,
    };
    import(context, options, &args.paths, None, equal_rows, args.dry_run)
}

/// With `trials`, only those folders of the job at `path`.
pub(super) fn one(
    context: &Context,
    options: Options,
    path: &Path,
    trials: Option<&[PathBuf]>,
) -> Result {
    import(context, options, &[path.to_owned()], trials, EqualRows::Decide, false)
}

fn import(
    context: &Context,
    options: Options,
    named: &[PathBuf],
    trials: Option<&[PathBuf]>,
    equal_rows: EqualRows,
    dry_run: bool,
) -> Result {
    let (mut archive, key) = (context.archive()?, context.key()?);
    let (ledger, benchmark) = (archive.ledger(), &options.benchmark);
    archive.check_writable()?;
    ledger.check_signer(Kind::Import, key.public())?;
    let bar = context.ui.progress("Reading", 0);
    let one_done = |total| {
        bar.set_length(total);
        bar.inc(1);
    };
    // Files are stored as they are read, and `gc` must wait until a record links to them.
    let (keep, _hold) = match (dry_run, archive.is_replica()) {
        (true, _) => (Keep::Nothing, None),
        (_, true) => (Keep::InMemory, None),
        _ => (Keep::In(archive.store()), Some(archive.store().hold()?)),
    };
    let mut collection = Collection::new(ledger, &options, keep, &one_done);
    for path in named {
        bar.reset();
        match trials {
            Some(trials) => collection.read_jobs(path, trials),
            None => collection.read(path),
        }
        .about(path.display())?;
    }
    let collection = collection.finish()?;
    bar.finish_and_clear();
    let (paths, discrepancies) = (collection.paths.clone(), collection.discrepancies.clone());
    let skipped: Vec<_> = collection.skipped.iter().map(|why| with_causes(why)).collect();
    warn(context, &collection, &skipped);
    if collection.trial_count() == 0 {
        let paths: Vec<_> = named.iter().map(|path| path.to_string_lossy()).collect();
        return Err(Failure::input("there is no trial that can be read").about(paths.join(", ")));
    }

    let plan = ImportPlan::new(ledger, collection, equal_rows).map_err(|edited| {
        let path = paths[edited.offer].display();
        Failure::from(edited).about(path).hint(
            "--only-new adds the rows that the benchmark lacks, and --all-new every row; to \
             replace the earlier import, first void it with `review ID --void`",
        )
    })?;
    let (counts, mut logged) = (plan.counts, Vec::new());
    let ImportCounts { added, errors, known, redactions } = counts;
    if !dry_run && added > 0 {
        let storing = context.ui.progress("Storing", added as u64);
        storing.tick();
        logged = plan.append(&mut archive, &key, now())?;
    }

    let verb = if dry_run { "Would add" } else { "Added" };
    let mut text = format!("{verb} {} to {benchmark}", count(added, "reported trial"));
    for (number, what) in [
        (errors, "with no reward, counted as errors"),
        (known, "imported before"),
        (skipped.len(), "unreadable, and skipped"),
        (redactions as usize, "secrets, addresses or home paths redacted"),
    ] {
        text.extend((number > 0).then(|| format!("\n  {number} {what}")));
    }
    text.extend(discrepancies.iter().map(|it| format!("\n{it}")));
    text.extend(logged.iter().map(|it| format!("\nEntry {} is {}", it.index, it.id)));
    if let Some((window, older @ 1..)) = outside_window(archive.ledger(), benchmark) {
        text +=
            &format!("\nThe board counts each cell's latest {window}, which leaves out {older}");
        text += ". A policy with window = \"all\" counts every trial";
    }
    if !dry_run && archive.ledger().policy().tier != Tier::Reported {
        text += "\nSee them with `benchproof board --tier reported`";
    }
    let entries = logged.iter().map(|it| Entry { id: it.id, index: it.index }).collect();
    context.ui.result(&Output { benchmark, counts, skipped, discrepancies, entries }, || text)
}

fn warn(context: &Context, collection: &Collected, skipped: &[String]) {
    for (warning, (place, times)) in &collection.warnings {
        let others = (*times > 1).then(|| format!(" and {} more", times - 1));
        context.ui.warn(format!("{}{}: {warning}", place.display(), others.unwrap_or_default()));
    }
    for why in skipped.iter().take(SKIPPED_SHOWN) {
        context.ui.warn(format!("skipped {why}"));
    }
    if let Some(more @ 1..) = skipped.len().checked_sub(SKIPPED_SHOWN) {
        context.ui.warn(format!("skipped {more} more, which --json lists"));
    }
}
