use std::path::PathBuf;

use clap::CommandFactory;
use serde::Serialize;

use crate::Cli;
use crate::context::Context;
use crate::failure::{About, Result};

/// Print the man page, or write one for every command
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write them all into this folder, such as ~/.local/share/man/man1
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Output<'a> {
    Page(&'a str),
    Dir(&'a str),
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let Some(dir) = args.output else {
        let mut page = Vec::new();
        clap_mangen::Man::new(Cli::command()).render(&mut page)?;
        let page = String::from_utf8(page)?;
        return context.ui.result(&Output::Page(&page), || &page);
    };
    std::fs::create_dir_all(&dir).about(dir.display())?;
    clap_mangen::generate_to(Cli::command(), &dir).about(dir.display())?;
    context.ui.result(&Output::Dir(&dir.to_string_lossy()), || {
        format!("Wrote the man pages to {}", dir.display())
    })
}
