mod bundle;
mod proof;
mod results;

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
    /// Write the board's rows with all their figures, or a table or a chart for a paper
    Board(results::Args),
    /// Write a row for each run, sample or not, as CSV or JSON
    Trials(results::Args),
    Proof(proof::Args),
    Bundle(bundle::Args),
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    match args.command {
        Command::Board(args) => results::run(context, args, results::Rows::Board),
        Command::Trials(args) => results::run(context, args, results::Rows::Runs),
        Command::Proof(args) => proof::run(context, args),
        Command::Bundle(args) => bundle::run(context, args),
    }
}
