use std::path::PathBuf;

use benchproof_tasks::write_template;

use crate::context::Context;
use crate::failure::{Failure, Result};

/// Write a small task that works, to be edited into your own
#[derive(clap::Args)]
pub(super) struct Args {
    /// A new folder, whose name is the task's
    dir: PathBuf,
    /// What the tests look at
    #[arg(long, value_enum, default_value = "container")]
    form: Form,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// All that the agent has changed in its container
    Container,
    /// Only the files that the task declares, here a patch
    Artifacts,
}

pub(super) fn run(context: &Context, Args { dir, form }: &Args) -> Result {
    let name = match form {
        Form::Container => "container",
        Form::Artifacts => "artifacts",
    };
    let dir_shown = dir.display().to_string();
    write_template(name, dir).map_err(|error| Failure::input(format!("{dir_shown}: {error}")))?;
    context.ui.result(&std::collections::BTreeMap::from([("path", &dir_shown)]), || {
        format!(
            "Wrote {dir_shown}. Try it with `benchproof eval {dir_shown} --agent oracle -o trial`"
        )
    })
}
