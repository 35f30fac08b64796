use std::path::PathBuf;

use benchproof_demo::Left;
use benchproof_sandbox::Kind;

use crate::context::Context;
use crate::failure::Result;
use crate::sandbox_choice::SandboxChoice;

/// Run the whole chain on the bundled tasks, then try to cheat five ways
///
/// Scripts stand in for models, but every run and every grading is real. It needs bash, git and
/// python3, and touches nothing outside its folder.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// An empty or new folder to work in [default: a new one among your temporary files]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    #[command(flatten)]
    sandbox: SandboxChoice,
}

pub(super) fn run(Context { ui, .. }: &Context, args: Args) -> Result {
    let sandbox = args.sandbox.open(Kind::Builtin)?.kind().to_string();
    let left @ Left { board, dir, site } =
        &benchproof_demo::play(args.dir, &sandbox, &|line| ui.say(line))?;
    ui.result(left, || {
        format!(
            "\nTo look around:\n    \
             export BENCHPROOF_HOME={dir}/home BENCHPROOF_STORE={dir}/store\n    \
             benchproof log\n    benchproof why {board:.12}\n    benchproof view\n\n\
             The site is at {site}"
        )
    })
}
