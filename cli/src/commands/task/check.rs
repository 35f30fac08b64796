use benchproof_grader::intake::{Checked, check_tasks};
use benchproof_rules::Label;

use super::{Folders, with_progress};
use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::ui::count;

/// Check task folders against the store, and name each file that has drifted
///
/// Drift is a change to what the agent faces, its image included. Line ends, executable bits,
/// `[metadata]` and the solution play no part, and tests that differ only draw a warning.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    folders: Folders,
    /// Only against this benchmark's tasks
    #[arg(long, value_name = "NAME")]
    benchmark: Option<Label>,
}

pub(super) fn run(context: &Context, Args { folders, benchmark }: &Args) -> Result {
    let archive = context.archive()?;
    let (checked, ending) = with_progress(context, |tell| {
        check_tasks(&archive, benchmark.as_ref(), &folders.folders, tell)
    })?;
    let tasks = checked.done;
    context.ui.result(&tasks, || tasks.iter().map(describe).collect::<String>())?;
    ending?;
    match tasks.iter().filter(|task| !task.ok).count() {
        0 => Ok(()),
        drifted => Err(Failure::check(format!("drift in {}", count(drifted, "task")))),
    }
}

fn describe(Checked { name, ok, benchmark, drift, moved_image }: &Checked) -> String {
    let changes = drift.iter().map(ToString::to_string).chain(moved_image.clone());
    match benchmark {
        None => format!("{name}: the store has no such task\n"),
        Some(benchmark) if *ok => format!("{name}: as in {benchmark}\n"),
        Some(_) => changes.map(|change| format!("{name}: {change}\n")).collect(),
    }
}
