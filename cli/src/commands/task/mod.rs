pub(super) mod add;
mod check;
mod flaky;
mod id;
mod list;
mod puzzles;
mod quarantine;
mod retire;
mod self_check;

use std::path::PathBuf;

use benchproof_formats::task::{TaskFolder, find_tasks};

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
        Command::Id(args) => id::run(context, &args),
        Command::Add(args) => add::run(context, &args),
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
pub(crate) struct Folders {
    /// Task folders, or datasets: folders of them
    #[arg(required = true, value_name = "DIR")]
    pub(crate) folders: Vec<PathBuf>,
}

impl Folders {
    /// Works through the tasks, and goes on after one that fails. Gives what the others made,
    /// and the failure to end the command with.
    fn each<T>(
        &self,
        context: &Context,
        mut work: impl FnMut(&std::path::Path, TaskFolder) -> Result<T>,
    ) -> Result<(Vec<T>, Result)> {
        let mut folders = Vec::new();
        for path in &self.folders {
            folders.extend(find_tasks(path)?);
        }
        let (mut done, mut exits) = (Vec::new(), Vec::new());
        let progress = context.ui.progress("Tasks", folders.len() as u64);
        for folder in &folders {
            progress.set_message(folder.file_name().unwrap_or_default().display().to_string());
            let task = TaskFolder::read(folder).map_err(Failure::from);
            match task.and_then(|task| work(folder, task).map_err(|it| it.about(folder.display())))
            {
                Ok(result) => done.push(result),
                Err(failure) if folders.len() == 1 => return Err(failure),
                Err(failure) => {
                    progress.suspend(|| context.ui.report(&failure));
                    exits.push(failure.exit);
                }
            }
            progress.inc(1);
        }
        let failed = format!("{} of {} failed", exits.len(), count(folders.len(), "task"));
        let worst = exits.into_iter().max_by_key(|exit| *exit as u8);
        Ok((done, worst.map_or(Ok(()), |exit| Err(Failure::new(exit, failed)))))
    }
}
