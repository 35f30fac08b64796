mod add;
mod check;
mod flaky;
mod id;
mod list;
mod new;
mod puzzles;
mod quarantine;
mod retire;

use std::path::PathBuf;

use benchproof_grader::intake::{Added, Event, IntakeError, Signed, Tell};

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::ui::count;

/// Hash, check, add and make tasks
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    New(new::Args),
    Id(id::Args),
    Add(add::Args),
    Check(check::Args),
    List(list::Args),
    Retire(retire::Args),
    Flaky(flaky::Args),
    Quarantine(quarantine::Args),
    Generate(puzzles::Generate),
    FromPictures(puzzles::FromPictures),
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    match args.command {
        Command::New(args) => new::run(context, &args),
        Command::Id(args) => id::run(context, &args),
        Command::Add(args) => add::run(context, args),
        Command::Check(args) => check::run(context, &args),
        Command::List(args) => list::run(context, &args),
        Command::Retire(args) => retire::run(context, args),
        Command::Flaky(args) => flaky::run(context, &args),
        Command::Quarantine(args) => quarantine::run(context, args),
        Command::Generate(args) => puzzles::generate(context, &args),
        Command::FromPictures(args) => puzzles::from_pictures(context, &args),
    }
}

#[derive(clap::Args)]
struct Folders {
    /// Task folders, or datasets: folders of them
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
}

/// Prints what `work` does to each task. Gives its result, and the failure to end the command
/// with if some tasks failed.
pub(super) fn with_progress<T>(
    Context { ui, .. }: &Context,
    work: impl FnOnce(Tell<'_>) -> std::result::Result<T, IntakeError>,
) -> Result<(T, Result)> {
    let (bar, mut exits) = (ui.progress("Tasks", 0), Vec::new());
    let result = work(&mut |event| match event {
        Event::Began { folder, done, total } => {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
            bar.set_message(folder.file_name().unwrap_or_default().display().to_string());
        }
        Event::Added(_) if ui.is_json() => {}
        Event::Added(Added { name, id, status, self_check, repeated, changes, .. }) => {
            let changes: String = changes.iter().map(|change| format!("\n  {change}")).collect();
            let times = repeated.map(|n| format!(" {n} of {n} times")).unwrap_or_default();
            let line = format!("{}  {name}: {status}, self-check {self_check}{times}", id.short());
            bar.suspend(|| ui.say(line + &changes));
        }
        Event::Failed(error) => {
            let failure = Failure::from(error);
            bar.suspend(|| ui.report(&failure));
            exits.push(failure.exit);
        }
        Event::Signed(Signed { kind, index, .. }) => {
            bar.suspend(|| ui.say(format!("Signed the {kind} (entry {index})")));
        }
        Event::Warning(warning) => bar.suspend(|| ui.warn(warning)),
    })?;
    let failed = format!("{} of {} failed", exits.len(), count(bar.length().unwrap_or(0), "task"));
    let worst = exits.into_iter().max();
    Ok((result, worst.map_or(Ok(()), |exit| Err(Failure::new(exit, failed)))))
}
