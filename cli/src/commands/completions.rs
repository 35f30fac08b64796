use clap::CommandFactory;

use crate::Cli;
use crate::context::Context;
use crate::failure::Result;

/// Print a shell's completions
///
/// For bash: `benchproof completions bash > ~/.local/share/bash-completion/completions/benchproof`
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The shell to write them for
    shell: clap_complete::Shell,
}

#[derive(serde::Serialize)]
struct Output<'a> {
    script: &'a str,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "benchproof", &mut script);
    let script = String::from_utf8(script)?;
    context.ui.result(&Output { script: &script }, || &script)
}
