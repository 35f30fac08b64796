mod bundle;
mod proof;

use crate::context::Context;
use crate::failure::Result;

/// Write results and proofs in forms that others can read
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Proof(proof::Args),
    Bundle(bundle::Args),
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    match args.command {
        Command::Proof(args) => proof::run(context, args),
        Command::Bundle(args) => bundle::run(context, args),
    }
}
