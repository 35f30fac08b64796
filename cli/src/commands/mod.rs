//! One file for each command: its `Args`, and a `run` that prints through the context's `Ui`.

mod board;
mod init;
mod key;
mod log;
mod push;
mod score;
mod task;

use crate::context::Context;
use crate::failure::Result;

/// In the order of `--help`. Each command's help is the comment on its `Args`.
#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Init(init::Args),
    Key(key::Args),
    Task(task::Args),
    Score(score::Args),
    Push(push::Args),
    Board(board::Args),
    Log(log::Args),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result {
        match self {
            Self::Init(args) => init::run(context, args),
            Self::Key(args) => key::run(context, args),
            Self::Task(args) => task::run(context, args),
            Self::Score(args) => score::run(context, args),
            Self::Push(args) => push::run(context, args),
            Self::Board(args) => board::run(context, args),
            Self::Log(args) => log::run(context, args),
        }
    }
}
