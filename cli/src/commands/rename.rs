use benchproof_rules::Label;
use benchproof_runner::volunteer::{Names, NewNames};

use crate::context::Context;
use crate::failure::Result;
use crate::table::or_dash;

/// Change your nickname, or link your GitHub name
///
/// Both enter the public log, where earlier names stay too.
#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub(crate) struct Args {
    /// Up to 32 characters
    nickname: Option<Label>,
    /// Link this GitHub account, which must list your public key among its SSH signing keys
    #[arg(long, value_name = "NAME")]
    github: Option<Label>,
    /// Unlink your GitHub account
    #[arg(long, conflicts_with = "github")]
    no_github: bool,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let github = if args.no_github { Some(None) } else { args.github.map(Some) };
    let names = NewNames { nickname: args.nickname, github };
    let names @ Names { nickname, github } =
        &context.start_session()?.rename(&context.key()?, names)?;
    context.ui.result(names, || {
        format!("Nickname: {}\nGitHub: {}", or_dash(nickname.as_ref()), or_dash(github.as_ref()))
    })
}
