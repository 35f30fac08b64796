use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use benchproof_objects::Source;
use benchproof_rules::Label;
use benchproof_rules::records::Replay;
use benchproof_sandbox::{Image, Kind, open};
use benchproof_store::durable;
use serde_json::json;

use crate::context::Context;
use crate::failure::{About, Failure, Result};
use crate::ui::count;

/// Carry the tasks' Docker images to a machine that must replay offline
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write the images that the store's tasks are graded in, as one archive
    Save {
        /// The archive to write. `docker load` reads it too
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
        /// Only this benchmark's tasks
        #[arg(long, value_name = "NAME")]
        benchmark: Option<Label>,
        /// Only this task; may be repeated
        #[arg(long = "task", value_name = "NAME")]
        tasks: Vec<Label>,
    },
    /// Give an archive's images to Docker. They need not be trusted: a replay goes by digest
    Load {
        /// An archive from `image save`
        file: PathBuf,
    },
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    match args.command {
        Command::Save { output, benchmark, tasks } => {
            let images = images_of(context, benchmark.as_ref(), &tasks)?;
            save(&images, &output)?;
            report(context, "Saved", &images)
        }
        Command::Load { file } => {
            let archive = Box::new(File::open(&file).about(file.display())?);
            report(context, "Loaded", &open(Kind::Docker)?.load(archive).about(file.display())?)
        }
    }
}

/// Earlier versions of a task count too, as their grades are still in the log.
fn images_of(context: &Context, benchmark: Option<&Label>, names: &[Label]) -> Result<Vec<Image>> {
    let archive = context.archive()?;
    let tasks: Vec<_> = (archive.ledger().task_versions().map(|version| &version.task))
        .filter(|task| benchmark.is_none_or(|benchmark| task.benchmark == *benchmark))
        .filter(|task| names.is_empty() || names.contains(&task.name))
        .collect();
    if let Some(name) = names.iter().find(|name| tasks.iter().all(|task| task.name != **name)) {
        return Err(Failure::input(format!("there is no task {name}")));
    }
    let mut images = Vec::new();
    for task in tasks {
        let Replay::Possible { image } = task.replay else { continue };
        let pinned = archive.store().node(image)?.pinned().map(Image::from);
        images.extend(pinned.filter(|image| !images.contains(image)));
    }
    if images.is_empty() {
        return Err(Failure::input("no such task is graded in a Docker image"));
    }
    Ok(images)
}

fn save(images: &[Image], output: &Path) -> Result {
    let folder = output.parent().filter(|folder| !folder.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    let staged = durable::stage(folder)?;
    let mut writer = BufWriter::new(staged.as_file());
    open(Kind::Docker)?.save(images, &mut writer)?;
    writer.flush().about(output.display())?;
    drop(writer);
    durable::commit(staged, output)?;
    Ok(durable::sync_folder(folder)?)
}

fn report(context: &Context, verb: &str, images: &[Image]) -> Result {
    let row = |image: &Image| json!({"name": image.name, "config": image.config});
    context.ui.result(&images.iter().map(row).collect::<Vec<_>>(), || {
        let line = |image: &Image| format!("{:.12}  {}\n", image.config, image.name);
        let lines: String = images.iter().map(line).collect();
        format!("{lines}{verb} {}", count(images.len(), "image"))
    })
}
