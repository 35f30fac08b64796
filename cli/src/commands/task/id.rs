use benchproof_grader::intake::{Digests, count_refusals, digests};

use super::{Folders, with_progress};
use crate::context::Context;
use crate::failure::Result;

/// Print the digests of task folders
///
/// It needs no store. `statement` and `tests` are benchproof's own ids; `nar`, `harbor` and
/// `dradar` are what Nix, Harbor and dradar compute. A dataset ends with a count of its
/// refusals, by reason.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    folders: Folders,
}

pub(super) fn run(context: &Context, args: &Args) -> Result {
    let (tasks, ending) = with_progress(context, |tell| digests(&args.folders.folders, tell))?;
    let text = |Digests { name, statement, tests, nar, harbor, dradar, refusal, .. }: &Digests| {
        let refusal = refusal.iter().map(|reason| format!("  It cannot be replayed: {reason}\n"));
        format!(
            "{name}\n  statement  {statement}\n  tests      {tests}\n  nar        {nar}\n  \
             harbor     {harbor}\n  dradar     {dradar}\n{}",
            refusal.collect::<String>()
        )
    };
    context.ui.result(&tasks.done, || {
        tasks.done.iter().map(text).collect::<String>() + &summary(&tasks.done)
    })?;
    ending
}

fn summary(tasks: &[Digests]) -> String {
    let accepted = tasks.iter().filter(|it| it.refusal.is_none()).count();
    let reasons =
        count_refusals(tasks).into_iter().map(|(count, why)| format!("{count:>6}  {why}\n"));
    let summary = format!("\n{accepted} of {} tasks can be run and replayed\n", tasks.len());
    if tasks.len() > 1 { summary + &reasons.collect::<String>() } else { String::new() }
}
