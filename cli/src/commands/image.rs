use std::fs::File;
use std::path::PathBuf;

use benchproof_archive::Archive;
use benchproof_grader::{ImagesError, images_of, save_images, share_images};
use benchproof_rules::Label;
use benchproof_sandbox::{Image, Kind};

use crate::context::Context;
use crate::failure::{About, Result};
use crate::sandbox_choice::SandboxChoice;
use crate::ui::count;

/// Share the tasks' images, or carry them to a machine that must replay offline
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    sandbox: SandboxChoice,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Serve and publish the tasks' images, so that volunteers and auditors get them as needed
    ///
    /// An image from a registry is stored first. One that only hidden tests run in is left out.
    Share {
        #[command(flatten)]
        tasks: Tasks,
        /// Go on although an image seems to hold a credential
        #[arg(long)]
        with_secrets: bool,
    },
    /// Stop serving the tasks' images. The next `publish` takes them out of the public copy
    Unshare(Tasks),
    /// Write the tasks' images as one archive
    Save {
        /// The archive to write. `docker load` reads it too
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
        #[command(flatten)]
        tasks: Tasks,
    },
    /// Give an archive's images to the sandbox. They need not be trusted: a replay goes by digest
    Load {
        /// An archive from `image save` or `docker save`, or an OCI archive
        file: PathBuf,
    },
}

#[derive(clap::Args)]
struct Tasks {
    /// Only this benchmark's tasks
    #[arg(long, value_name = "NAME")]
    benchmark: Option<Label>,
    /// Only this task; may be repeated
    #[arg(long = "task", value_name = "NAME")]
    tasks: Vec<Label>,
}

impl Tasks {
    /// Those that may hold hidden tests come second.
    fn images(&self, archive: &Archive) -> Result<[Vec<Image>; 2]> {
        let pinned = images_of(archive, self.benchmark.as_ref(), &self.tasks)?;
        let those = |hidden| {
            pinned.iter().filter(move |it| it.is_hidden == hidden).map(|it| it.image.clone())
        };
        let images = [false, true].map(|hidden| those(hidden).collect());
        Ok((!pinned.is_empty()).then_some(images).ok_or(ImagesError::NoImages)?)
    }
}

pub(super) fn run(context: &Context, Args { command, sandbox }: Args) -> Result {
    let sandbox = || sandbox.open(Kind::Docker);
    if matches!(command, Command::Share { .. } | Command::Unshare(_)) {
        context.own_store_path()?;
    }
    match command {
        Command::Share { tasks, with_secrets } => {
            let archive = context.archive()?;
            let [images, hidden] = tasks.images(&archive)?;
            share_images(&archive, sandbox()?, &images, with_secrets)?;
            for Image { name, .. } in hidden {
                context.ui.warn(format!("{name} may hold hidden tests, so it is not shared; give it to your graders with `image save`"));
            }
            report(context, "Shared", &images)
        }
        Command::Unshare(tasks) => {
            let archive = context.archive()?;
            let images = tasks.images(&archive)?.concat();
            for image in &images {
                archive.unshare_image(image.digest()?)?;
            }
            report(context, "Stopped sharing", &images)
        }
        Command::Save { output, tasks } => {
            let images = tasks.images(&context.archive()?)?.concat();
            save_images(sandbox()?, &images, &output)?;
            report(context, "Saved", &images)
        }
        Command::Load { file } => {
            let archive = Box::new(File::open(&file).about(file.display())?);
            report(context, "Loaded", &sandbox()?.load(archive).about(file.display())?)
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
