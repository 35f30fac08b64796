use std::fs::File;
use std::path::PathBuf;

use benchproof_grader::save_images;
use benchproof_rules::Label;
use benchproof_sandbox::{Image, Kind, open};

use crate::context::Context;
use crate::failure::{About, Result};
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
            let images = save_images(&context.archive()?, benchmark.as_ref(), &tasks, &output)?;
            report(context, "Saved", &images)
        }
        Command::Load { file } => {
            let archive = Box::new(File::open(&file).about(file.display())?);
            report(context, "Loaded", &open(Kind::Docker)?.load(archive).about(file.display())?)
        }
    }
}

#[derive(serde::Serialize)]
struct Listed<'a> {
    name: &'a str,
    config: &'a str,
}

fn report(context: &Context, verb: &str, images: &[Image]) -> Result {
    let listed = images.iter().map(|Image { name, config, .. }| Listed { name, config });
    context.ui.result(&listed.collect::<Vec<_>>(), || {
        let line = |image: &Image| format!("{:.12}  {}\n", image.config, image.name);
        let lines: String = images.iter().map(line).collect();
        format!("{lines}{verb} {}", count(images.len(), "image"))
    })
}
